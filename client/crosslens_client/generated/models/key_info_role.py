from typing import Literal

KeyInfoRole = Literal["admin", "read", "write"]

KEY_INFO_ROLE_VALUES: set[KeyInfoRole] = {
    "admin",
    "read",
    "write",
}


def check_key_info_role(value: str) -> KeyInfoRole:
    if value in KEY_INFO_ROLE_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {KEY_INFO_ROLE_VALUES!r}")
