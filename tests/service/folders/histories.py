"""Plays random histories of two folders, and checks each scan against a simple model.

The model knows only where which bytes are, and what users gave to which id.
"""

import hashlib
import io
import itertools
import os
import random
import shutil
import threading
from collections import Counter
from typing import NamedTuple

from PIL import Image, ImageOps

from crosslens.collection.collection import Collection
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import forget, open_source
from crosslens.ingest import items, texts
from crosslens.ingest.images import update_image
from crosslens.settings import DAY
from crosslens_index.catalogue import locations, missing, schema, sources
from crosslens_index.catalogue.records import ImageItem, TextItem
from tests.support.photos import blotches, saved

SOURCES, FOLDERS, SUBJECTS = ("one", "two"), ("", "trip/", "trip/day/", "home/"), 20
EDITS = [lambda image: image.rotate(90), ImageOps.mirror, ImageOps.grayscale]
# A picture is a subject and a version of it. Version 0 is the original, and the others are edits.
FILES = {
    (subject, version): saved(edit(Image.open(io.BytesIO(blotches(subject)))), "PNG")
    for subject in range(SUBJECTS)
    for version, edit in enumerate([Image.Image.copy, *EDITS])
}
PICTURE = {hashlib.sha256(data).hexdigest(): picture for picture, data in FILES.items()}
TYPED = ["typed by the user", "typed again"]
CAPTIONS = {picture: f"subject {picture[0]}" for picture in FILES}


class Photo(NamedTuple):
    place: str  # An example is "one/trip/3.png".
    picture: tuple
    is_present: bool
    metadata: dict
    typed: frozenset  # The captions are pairs of an id and a text.
    from_file: frozenset


class History:
    def __init__(self, seed, folder, settings, engine, collection, disks):
        self.rng, self.folder, self.collection = random.Random(seed), folder, collection
        self.settings, self.engine, self.log = settings, engine, []
        # `disk` maps places to pictures, and `unmounted` maps mount points to their trees.
        self.disk, self.unmounted, self.bin = {}, {}, []
        self.photos, self.deleted, self.numbers = {}, Counter(), itertools.count()
        self.fresh, self.whole_captions = list(range(SUBJECTS)), set()
        self.versions = Counter()  # It has each subject's latest version.
        self.edited = {}  # These places have had one edit, and no other change, since a scan.
        self.duplicated = set()  # These pictures have been, or may seem to be, in two files.
        self.tombstones = {}  # These deleted photos' files haven't been touched since.
        for source in SOURCES:
            (folder / source).mkdir(parents=True)
        self.disks = [f"{source}/trip" for source in SOURCES if self.rng.random() < 0.5]
        for point in self.disks:
            disks.make(folder / point)
        self.sources = {name: open_source(collection, folder / name) for name in SOURCES}

    def play(self, steps):
        for _ in range(self.rng.randint(2, 5)):
            self.add()
        self.write_captions()
        self.scan_all()
        actions = [
            *(self.add, self.copy, self.edit, self.remove, self.take_from_bin, self.delete),
            *(self.rename, self.rename, self.swap, self.renumber, self.move_folder),
            *(self.unmount, self.mount, self.write_captions, self.damage_captions, self.annotate),
            *(self.replace, self.change_card, self.empty_album, self.months_pass, self.forget),
            *(self.scan, self.scan, self.scan, self.scan, self.scan_in_part, self.scan_all),
        ]
        for _ in range(steps):
            action = self.restart if self.rng.random() < 0.01 else self.rng.choice(actions)
            self.log.append(action.__name__)
            action()
        while self.unmounted:
            self.mount()
        while self.bin and self.rng.random() < 0.7:
            self.take_from_bin()
        self.scan_all()

    # These actions change the files.

    def _is_mounted(self, place):
        return not any(f"{place}/".startswith(f"{point}/") for point in self.unmounted)

    def _sample_places(self, count):
        return self.rng.sample(sorted(self.disk), count) if len(self.disk) >= count else []

    def _free_place(self):
        parts = itertools.product(SOURCES, FOLDERS, range(4))
        places = [f"{source}/{folder}{number}.png" for source, folder, number in parts]
        free = [place for place in places if place not in self.disk and self._is_mounted(place)]
        return self.rng.choice(free) if free else None

    def _path(self, place):
        (path := self.folder / place).parent.mkdir(parents=True, exist_ok=True)
        return path

    def _put(self, place, picture):
        self.disk[place] = picture
        self.tombstones.pop(place, None)
        self.edited.pop(place, None)
        self.log.append(f"  {place} = {picture}")

    def _write(self, place, picture=None):
        if place and (picture or self.fresh):
            picture = picture or (self.fresh.pop(), 0)
            self._path(place).write_bytes(FILES[picture])
            self._put(place, picture)

    def _take(self, place):
        os.rename(self.folder / place, held := self.folder / f"held-{next(self.numbers)}")
        self.tombstones.pop(place, None)
        self.edited.pop(place, None)
        self.log.append(f"  {place} taken")
        return held, self.disk.pop(place)

    def _give(self, place, held):
        os.rename(held[0], self._path(place))
        self._put(place, held[1])

    def _rotate(self, places):
        held = list(map(self._take, places))
        for place, file in zip(places[1:] + places[:1], held, strict=True):
            self._give(place, file)

    def add(self):
        self._write(self._free_place())

    def edit(self):
        for place in self._sample_places(1):
            subject, _ = old = self.disk[place]
            self.versions[subject] += 1
            if (new := (subject, self.versions[subject])) in FILES:
                self._write(place, new)
                self.edited[place] = old

    def replace(self):
        for place in self._sample_places(1):
            self._write(place)

    def change_card(self):
        """Unrelated pictures take all the names in a source, and one more."""
        source = self.rng.choice(SOURCES)
        for place in [place for place in sorted(self.disk) if place[:3] == source]:
            self.bin.append(self._take(place))
            self._write(place)
        if f"{source}/9.png" not in self.disk and self._is_mounted(source):
            self._write(f"{source}/9.png")

    def empty_album(self):
        album = f"{self.rng.choice(SOURCES)}/{self.rng.choice(FOLDERS)}"
        self.bin += [self._take(place) for place in sorted(self.disk) if place.startswith(album)]

    def copy(self):
        for place in self._sample_places(1) if (new := self._free_place()) else ():
            self.rng.choice([shutil.copy, shutil.copy2])(self.folder / place, self._path(new))
            self._put(new, self.disk[place])
            self.duplicated.add(self.disk[place])

    def remove(self):
        self.bin += map(self._take, self._sample_places(1))

    def take_from_bin(self):
        if self.bin and (new := self._free_place()):
            self._give(new, self.bin.pop(self.rng.randrange(len(self.bin))))

    def rename(self):
        for place in self._sample_places(1) if (new := self._free_place()) else ():
            self._give(new, self._take(place))

    def swap(self):
        self._rotate(self._sample_places(2))

    def renumber(self):
        """Each file takes the next one's name, and the last a free one."""
        places, new = self._sample_places(min(4, len(self.disk))), self._free_place()
        for place in reversed(places) if new else ():
            self._give(new, self._take(place))
            new = place

    def move_folder(self):
        old, new = (
            f"{self.rng.choice(SOURCES)}/{name}" for name in self.rng.sample(["trip", "home"], 2)
        )
        is_free = not any(place.startswith(new) for place in [*self.disk, *self.unmounted])
        if is_free and self._is_mounted(new):
            for place in [place for place in self.disk if place.startswith(old)]:
                self._give(place.replace(old, new), self._take(place))

    def unmount(self):
        point = self.rng.choice([*SOURCES, *self.disks, *self.disks])
        is_nested = any(other.startswith(point) for other in self.unmounted)
        if self._is_mounted(point) and not is_nested:
            os.rename(self.folder / point, away := self.folder / f"away-{next(self.numbers)}")
            inside = [place for place in self.disk if place.startswith(f"{point}/")]
            self.unmounted[point] = away, {place: self.disk.pop(place) for place in inside}
            if is_bare := self.rng.random() < 0.5:
                self._path(f"{point}/Thumbs.db").touch()
            self.log.append(f"  {point}, {'bare' if is_bare else 'absent'}")

    def mount(self):
        if self.unmounted:
            point, (away, pictures) = self.unmounted.popitem()
            shutil.rmtree(self.folder / point, ignore_errors=True)
            os.rename(away, self.folder / point)
            self.disk |= pictures

    def write_captions(self):
        for source in filter(self._is_mounted, SOURCES):
            self.whole_captions.add(source)

    def damage_captions(self):
        if self._is_mounted(source := self.rng.choice(SOURCES)):
            self.whole_captions.discard(source)
            content = self.rng.choice(["", "image\tcaption\n", "\0" * 40, '{"image": "0.p'])
            (self.folder / source / "captions.tsv").write_text(content)

    def _rewrite_captions(self):
        for source in filter(self._is_mounted, self.whole_captions):
            pictures = self.disk | {
                p: n for _, tree in self.unmounted.values() for p, n in tree.items()
            }
            rows = [f"{p[4:]}\t{CAPTIONS[n]}\n" for p, n in pictures.items() if p[:3] == source]
            (self.folder / source / "captions.tsv").write_text("image\tcaption\n" + "".join(rows))

    # These actions are what users do through the API.

    def _present(self):
        present = sorted((p.place, name) for name, p in self.photos.items() if p.is_present)
        return [self.rng.choice(present)[1]] if present else []

    def annotate(self, names=None):
        parts = self.collection, self.engine, self.settings
        for name in names or self._present():
            update_image(*parts, name, metadata={"n": next(self.numbers)}, merge=True)
            if self.rng.random() < 0.4:
                texts.put_text(*parts, self.rng.choice(TYPED), image_id=name)
        self.photos = self._read()

    def delete(self):
        for name in self._present():
            items.delete(self.collection, ImageItem, name)
            photo = self.photos.pop(name)
            self.deleted[photo.picture] += 1
            if self.disk.get(photo.place) == photo.picture:
                self.tombstones[photo.place] = photo.picture
            self.log.append(f"  {photo.place}")

    def forget(self):
        """The user forgets a source, and then thinks better of it."""
        if self._is_mounted(source := self.rng.choice(SOURCES)):
            forget(self.collection, source)
            self.sources[source] = open_source(self.collection, self.folder / source, source)
            before, self.photos = self.photos, self._read()
            assert {k: v[3:] for k, v in before.items()} == {
                k: v[3:] for k, v in self.photos.items()
            }
            self.log.append(f"  {source}")

    def months_pass(self):
        """The stored times move back, since the times of files can't follow a clock forwards."""
        self.scan()
        with self.collection.write() as writer:
            for table in (schema.missing, schema.tombstones):
                writer.run(table.update().values(since=table.c.since - 100 * DAY))

    def restart(self):
        self.collection.close()
        self.collection = Collection(self.settings, self.engine)
        assert self._read() == self.photos

    # These methods scan, and check what must hold after each scan.

    def _read(self):
        def photo(place, image, is_present, captions):
            pairs = [{(t.id, t.text) for t in captions if t.from_file == flag} for flag in (0, 1)]
            where = f"{names.get(place.source_pk, 'old')}/{place.path.decode()}"
            return Photo(
                where, PICTURE[image.sha256], is_present, image.metadata, *map(frozenset, pairs)
            )

        with self.collection.read() as reader:
            names, photos = {source.pk: source.name for source in sources.list_sources(reader)}, {}
            all_captions = reader.find(TextItem)
            for image in reader.find(ImageItem):
                captions = [text for text in all_captions if text.image_pk == image.pk]
                photos[image.id] = photo(
                    locations.in_folder(reader, image.pk), image, True, captions
                )
            for row in missing.find(reader):
                image, _, captions = missing.kept(reader, row)
                assert image.id not in photos
                photos[image.id] = photo(row, image, False, captions)
        return photos

    def scan(self, source=None, **options):
        source = source or self.rng.choice(SOURCES)
        self._rewrite_captions()
        self.log.append(f"  scan {source}")
        scan = FolderScan(self.engine, self.settings, **options)
        report = scan.run(self.collection, self.sources[source])
        assert [failure for failure in report.failures if failure.path != "."] == []
        before, self.photos = self.photos, self._read()
        self.log.append(f"  -> { ({k[:4]: v[:3] for k, v in self.photos.items()}) }")
        self._check_nothing_is_lost(before)
        edited = {
            place: self.edited.pop(place) for place in list(self.edited) if place[:3] == source
        }
        if "stop" not in options:
            self._check_edits_keep_their_ids(edited, before)
            self._check_source_is_in_sync(source)
        if new := [name for name in self.photos if name not in before]:
            self.annotate(sorted(new, key=lambda name: self.photos[name].place))

    def scan_in_part(self):
        stop = threading.Event()
        self.scan(stop=stop, on_progress=lambda _: stop.set())

    def scan_all(self):
        for source in self.rng.sample(SOURCES, 2):
            self.scan(source)

    def _has_left(self, photo):
        is_in_place = photo.is_present and self.disk.get(photo.place) == photo.picture
        return not is_in_place and (not photo.is_present or self._is_mounted(photo.place))

    def _check_nothing_is_lost(self, before):
        after = self.photos
        new = {photo.picture for name, photo in after.items() if name not in before}
        if self.unmounted:
            self.duplicated |= new  # It may be a copy of a file on a disk that is unplugged.
        assert not new & self.deleted.keys() - self.duplicated, (
            "A deletion hasn't followed its photo."
        )
        for name, old in before.items():
            assert name in after, "An id is lost."
            now = after[name]
            assert (now.metadata, now.typed) == (old.metadata, old.typed), "Metadata is lost."
            if now.picture == old.picture:
                kept = {pair for pair in old.from_file if pair[1] == CAPTIONS[old.picture]}
                assert kept <= now.from_file, "A caption is lost."
            else:
                self._check_edit(old, now, before)
            assert {text for _, text in now.from_file - old.from_file} <= {CAPTIONS[now.picture]}, (
                "A caption is another's."
            )
            if old.is_present and self.disk.get(old.place) == old.picture:
                assert now[:3] == old[:3], "A photo that stayed in place has changed."
            if old.is_present and not self._is_mounted(old.place):
                assert now.is_present, "An offline photo is gone."
            if now[:3] != old[:3] and now.is_present:
                assert self.disk.get(now.place) == now.picture, "It has moved to no file."
            if self._has_left(now) and self._has_left(old) and now.picture in new:
                assert self._is_back_in_place(now), "It has come back as a new item."

    def _is_back_in_place(self, photo):
        """Say whether its file is back in its old place, where its source's next scan finds it."""
        return self.disk.get(photo.place) == photo.picture

    def _check_edit(self, old, now, before):
        """An edit shows the same subject in the same place, and no free file has the old bytes."""
        assert now.picture[0] == old.picture[0], "An unrelated picture has taken an id."
        assert now.place == old.place, "An id has moved to another photo."
        files = sum(picture == old.picture for picture in self.disk.values())
        copies = sum(photo.picture == old.picture for photo in before.values()) - 1
        assert files <= copies + self.deleted[old.picture], "An id has left its bytes."
        owners = [photo for photo in self.photos.values() if photo.picture == now.picture]
        left = [photo for photo in owners if self._has_left(photo) and photo is not now]
        assert all(map(self._is_back_in_place, left)), "An id has taken another's bytes."

    def _check_edits_keep_their_ids(self, edited, before):
        for name, old in before.items():
            was_edited = old.is_present and edited.get(old.place) == old.picture
            # If a second file had the old bytes or the new ones, the change may have been a move.
            has_copy = {old.picture, self.disk.get(old.place)} & self.duplicated
            if was_edited and not has_copy and old.place in self.disk:
                now = self.photos[name]
                assert now[:3] == (old.place, self.disk[old.place], True), "An edit has a new id."

    def _check_source_is_in_sync(self, source):
        present = {photo.place: photo for photo in self.photos.values() if photo.is_present}
        for place, photo in present.items():
            if place[:3] == source and self._is_mounted(place):
                assert self.disk.get(place) == photo.picture, "A photo has no file."
                if source in self.whole_captions and not self.unmounted:
                    assert {text for _, text in photo.from_file} == {CAPTIONS[photo.picture]}, (
                        "Its caption is stale."
                    )
        hidden = Counter(n for p, n in self.disk.items() if p[:3] == source and p not in present)
        assert not hidden - self.deleted, "A file that was never deleted is hidden."
        assert not present.keys() & self.tombstones.keys(), "A deleted photo is back."
