from typing import Literal

CallerInfoRole = Literal["admin", "read", "write"]

CALLER_INFO_ROLE_VALUES: set[CallerInfoRole] = {
    "admin",
    "read",
    "write",
}


def check_caller_info_role(value: str) -> CallerInfoRole:
    if value in CALLER_INFO_ROLE_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {CALLER_INFO_ROLE_VALUES!r}")
