"""Decides whether a server may run with no key."""

import ipaddress

from crosslens.settings import Settings


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def may_have_no_key(settings: Settings) -> bool:
    return _is_loopback(settings.host) or settings.allow_no_key


def would_be_exposed(settings: Settings) -> bool:
    """Tell whether the server would listen beyond loopback, unasked, with no key at all."""
    if may_have_no_key(settings) or settings.needs_key:
        return False
    # These are slow to import, and a server binds its port first.
    from crosslens.collection.backup_folder import CATALOGUE_FILE
    from crosslens.collection.storage import open_root
    from crosslens_index.catalogue import api_keys

    if not (settings.database_url or (settings.data_dir / CATALOGUE_FILE).exists()):
        return True
    with open_root(settings) as root, root.read() as reader:
        return not api_keys.has_any(reader)
