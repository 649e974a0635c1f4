from typing import Literal

ScanReportState = Literal["done", "failed", "indexing", "listing"]

SCAN_REPORT_STATE_VALUES: set[ScanReportState] = {
    "done",
    "failed",
    "indexing",
    "listing",
}


def check_scan_report_state(value: str) -> ScanReportState:
    if value in SCAN_REPORT_STATE_VALUES:
        return value
    raise TypeError(f"Unexpected value {value!r}. Expected one of {SCAN_REPORT_STATE_VALUES!r}")
