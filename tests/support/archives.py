import tarfile


def extract(path, folder):
    with tarfile.open(path) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12 has none.
        archive.extractall(folder)
    return folder
