"""A function for each operation of the API, which sends a customer's random request to it.

All customers draw on the same ids, bytes and words, and borrow each other's names.
"""

import base64
import json
from functools import partial

from tests.support.api import form
from tests.support.photos import blotches

IDS = ["a", "b", "c", "d"]
WORDS = ["cat", "bus", "zebra", "lamp", "quokka"]
PLAYERS = {}


def plays(*operations):
    def register(function):
        PLAYERS.update({name: partial(function, name) for name in operations})
        return function

    return register


def _kind(operation):
    return "text" if "text" in operation else "image"


def _picture(c):
    return blotches(c.random.randrange(5))


def _sentence(c):
    return f"a {c.random.choice(WORDS)} and {c.random.choice(['a', 'no'])} {c.random.choice(WORDS)}"


def _query(c):
    return c.random.choice([_sentence(c), c.random.choice(WORDS), c.either("word")])


def _metadata(c):
    note = f"{c.word} {c.random.choice(WORDS)}"
    return {"price": c.random.randrange(4), "note": note, "tags": [c.word], c.word: 1}


def _filter(c):
    own_field = {f"metadata.{c.either('word')}": 1}
    return c.random.choice([{"metadata.price": {"$lte": c.random.randrange(4)}}, own_field])


def _if_match(c):
    return {"If-Match": c.either("etag") if c.chance(0.15) else None}


def _learn_items(c, kind, items):
    for item in items:
        c.learn(kind, item["id"])
        c.learn("etag", item.get("etag"))


def _upload(c, image_id, data, honest=False):
    fields = form(metadata=_metadata(c), caption=[f"{_sentence(c)} {c.word}"])
    request = {"files": {"file": ("p.png", data)}, "data": fields | {"id": image_id or ""}}
    item = c.send("add_image", honest=honest, headers=() if honest else _if_match(c), **request)
    _learn_items(c, "image", [item] if item else ())


def begin(c):
    """Give a customer what the other requests need."""
    c.learn("word", c.word)
    for seed, image_id in enumerate(IDS[:2]):
        _upload(c, image_id, blotches(seed), honest=True)
    c.learn("token", c.send("get_info", honest=True)["picture_token"])
    take_stock(c)


def take_stock(c):
    """Forget the ids of what is gone."""
    for kind in ("image", "text"):
        c.known[kind].clear()
        _learn_items(c, kind, c.send(f"list_{kind}s", honest=True)["items"])


def leave(c):
    for operation in ("get_info", "list_images", "list_texts", "list_bin", "list_keys"):
        c.send(operation, honest=True)
    c.send("search_by_text", honest=True, json={"query": "a cat", "min_relevance": 0})
    c.send("forget_source", "photos", honest=True)
    c.send("delete_collection", c.name, honest=True)
    c.send("get_info", honest=True)


@plays("add_image")
def _(operation, c):
    image_id = c.random.choice([*IDS, None, c.theirs("image")])
    c.copied_ids.add(image_id)
    _upload(c, image_id, _picture(c))


@plays("add_text")
def _(operation, c):
    body = {"text": _sentence(c), "id": c.random.choice([*IDS, None]), "metadata": _metadata(c)}
    body["image_id"] = c.either("image") if c.chance(0.5) else None
    item = c.send(operation, json=body, headers=_if_match(c))
    _learn_items(c, "text", [item] if item else ())


@plays("get_image", "get_text", "get_image_regions")
def _(operation, c):
    c.send(operation, c.either(_kind(operation)))


@plays("patch_image", "patch_text")
def _(operation, c):
    words = {"text": _sentence(c)} if _kind(operation) == "text" else {"captions": [_sentence(c)]}
    body = {"metadata": _metadata(c), **words}
    c.send(operation, c.either(_kind(operation)), json=body, headers=_if_match(c))


@plays("delete_image", "delete_text")
def _(operation, c):
    params = {"bin": c.chance(0.5)}
    c.send(operation, c.either(_kind(operation)), params=params, headers=_if_match(c))


@plays("patch_images", "patch_texts")
def _(operation, c):
    c.send(operation, json={"filter": _filter(c), "metadata": _metadata(c)})


@plays("delete_images", "delete_texts")
def _(operation, c):
    where = {"id": c.either(_kind(operation))}
    c.send(operation, json={"filter": where, "bin": c.chance(0.5), "dry_run": c.chance(0.3)})


@plays("list_images", "list_texts", "list_bin", "list_duplicates", "list_fields")
@plays("list_collections")
def _(operation, c):
    params = {"limit": c.random.choice([1, 2, 100])}
    if operation in ("list_images", "list_texts", "list_duplicates") and c.chance(0.3):
        params["filter"] = json.dumps(_filter(c))
    if page := c.send(operation, params=params):
        c.learn(operation, page["next_cursor"])
    c.send(operation, params=params | {"cursor": c.either(operation, None)})


@plays("get_image_file", "get_image_thumbnail", "get_image_preview", "get_bin_thumbnail")
def _(operation, c):
    image_id = _binned(c) if "bin" in operation else c.either("image")
    c.send(operation, image_id, headers={"If-None-Match": c.either("etag")})
    no_key = {"Authorization": None}
    c.send(operation, image_id, params={"token": c.mine("token")}, headers=no_key)
    c.send(operation, image_id, params={"token": c.theirs("token")})
    # Whoever is given a token may use it in its own collection, so that isn't asked for.
    borrowed = {"token": c.theirs("token"), "collection": c.name}
    c.send(operation, image_id, params=borrowed, headers=no_key)


def _binned(c):
    _upload(c, "d", _picture(c), honest=True)
    c.send("delete_image", "d", params={"bin": True}, honest=True)
    return "d" if c.chance(0.8) else c.theirs("image")


@plays("restore_item")
def _(operation, c):
    c.send(operation, _binned(c), params={"new_ids": c.chance(0.5)})


@plays("keep_duplicate")
def _(operation, c):
    data = _picture(c)
    for image_id in "cd":
        _upload(c, image_id, data, honest=True)
    c.send(operation, "c", json={"others": ["d" if c.chance(0.8) else c.theirs("image")]})


@plays("export_images")
def _(operation, c):
    c.send(operation, json={"filter": _filter(c)})


def _term(c):
    encoded = base64.b64encode(_picture(c)).decode()
    return c.random.choice(
        [{"text": _query(c)}, {"image": encoded}, {"image_id": c.either("image")}]
    )


def _search_options(c):
    options = {
        "filter": _filter(c),
        "facets": ["metadata.note"],
        "sort": ["-metadata.price"],
        "boost": [{"field": "metadata.price"}],
        "fields": ["metadata", "captions"],
        "group_by": "metadata.price",
        "collapse_duplicates": True,
        "target": "texts",
        "explain": True,
    }
    chosen = {name: value for name, value in options.items() if c.chance(0.15)}
    return {"k": c.random.choice([1, 2, 10]), "min_relevance": 0, **chosen}


@plays("search_by_terms", "search_by_text", "search_by_image")
def _(operation, c):
    body = _search_options(c) | {"terms": [_term(c) for _ in range(c.random.randrange(3))]}
    body |= {"query": _query(c)} if operation == "search_by_text" else {}
    files = {"file": ("q.png", _picture(c))}

    def search(**more):
        if operation != "search_by_image":
            return c.send(operation, json=body | more)
        fields = {k: v if isinstance(v, str) else json.dumps(v) for k, v in (body | more).items()}
        return c.send(operation, data=fields, files=files)

    if (page := search()) and page["next_cursor"]:
        c.learn("search cursor", page["next_cursor"])
        search(cursor=page["next_cursor"])
    search(cursor=c.theirs("search cursor"))


@plays("list_suggestions")
def _(operation, c):
    c.send(operation, params={"query": c.either("word")[:-1]})


@plays("rerank", "rerank_for_cohere")
def _(operation, c):
    c.send(operation, json={"query": _term(c), "documents": [_term(c), _query(c), _term(c)]})


@plays("match_texts", "embed")
def _(operation, c):
    fields = {"text": [_query(c), _sentence(c)]}
    if c.chance(0.5):
        c.send(operation, data=fields, files={"file": ("q.png", _picture(c))})
    else:
        c.send(operation, data=fields | {"image_id": c.either("image")})


@plays("run_batch")
def _(operation, c, honest=False):
    lines = [
        {"file": "p.png", "id": c.random.choice(IDS), "metadata": _metadata(c)},
        {"text": f"{_sentence(c)} {c.word}", "id": "e", "image_id": c.either("image")},
        {"op": "patch", "type": "image", "id": c.either("image"), "metadata": _metadata(c)},
        {"op": "delete", "type": "text", "id": c.either("text"), "bin": c.chance(0.5)},
    ]
    manifest = "\n".join(map(json.dumps, lines))
    files = [("manifest", ("m", manifest)), ("files", ("p.png", _picture(c)))]
    headers = {"Prefer": "respond-async" if honest or c.chance(0.5) else None}
    if results := c.send(operation, files=files, headers=headers, honest=honest):
        c.learn("job", results.get("id"))


@plays("get_job", "retry_job")
def _(operation, c):
    if c.http.context.settings.database_url:
        PLAYERS["run_batch"](c, honest=True)
    c.send(operation, c.mine("job"))
    c.send(operation, c.theirs("job"))


@plays("get_info")
def _(operation, c):
    if info := c.send(operation):
        c.learn("token", info["picture_token"])


@plays("list_sources", "empty_bin", "get_metrics", "check_alive", "check_ready")
def _(operation, c):
    c.send(operation)


@plays("list_failures")
def _(operation, c):
    c.send(operation, "photos")


@plays("forget_source")
def _(operation, c):
    c.send(operation, "photos", params={"collection": c.theirs("collection")})


@plays("get_collection", "put_collection")
def _(operation, c):
    settings = {"keyword_fields": c.random.choice([None, ["captions"], [f"metadata.{c.word}"]])}
    for name in (c.name, c.theirs("collection"), "default"):
        c.send(operation, name, json=settings if operation == "put_collection" else None)


@plays("delete_collection")
def _(operation, c):
    for name in (c.theirs("collection"), "default"):
        c.send(operation, name)


@plays("create_key")
def _(operation, c):
    names = [None, [c.name], [c.theirs("collection")], [c.name, "default"]]
    body = {"name": c.word, "role": c.random.choice(["read", "write", "admin"])}
    for collections in c.random.sample(names, 3):
        if key := c.send(operation, json=body | {"collections": collections}):
            c.learn("key", key["id"])
            c.learn("secret", key["secret"])


@plays("list_keys")
def _(operation, c):
    c.send(operation, params={"ended": c.chance(0.5)})


@plays("revoke_key")
def _(operation, c):
    if not c.known["key"]:
        PLAYERS["create_key"](c)
    for key_id in (c.mine("key"), c.theirs("key"), c.theirs("first key")):
        c.send(operation, key_id, params={"cascade": c.chance(0.5)})
