from typing import Literal

IssuedKeyRole = Literal["admin", "read", "write"]

ISSUED_KEY_ROLE_VALUES: set[IssuedKeyRole] = {
    "admin",
    "read",
    "write",
}


def check_issued_key_role(value: str) -> IssuedKeyRole:
    if value in ISSUED_KEY_ROLE_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {ISSUED_KEY_ROLE_VALUES!r}")
