"""Serves the web page and the API's reference. Neither loads anything from another host."""

import mimetypes
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

mimetypes.add_type("text/javascript", ".js")  # Windows may have it down as plain text.


class _PageFiles(StaticFiles):
    def __init__(self, package: str, folder: str, images: str = "'self' blob:") -> None:
        super().__init__(packages=[(package, folder)])
        self._headers = {
            "Content-Security-Policy": f"default-src 'self'; img-src {images}; object-src 'none'; "
            "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
            "Cache-Control": "no-cache",
        }

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(self._headers)
        return response


def add_pages(app: FastAPI) -> None:
    page_files = _PageFiles("crosslens", "web")
    # Swagger UI's style sheet has its icons as data URLs.
    reference_files = _PageFiles("crosslens", "web/reference", images="'self' blob: data:")
    app.mount("/web/swagger", _PageFiles("fastapi_swagger", "resources"))
    app.mount("/web", page_files)

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await page_files.get_response("index.html", request.scope)

    @app.get("/docs", include_in_schema=False)
    async def reference(request: Request) -> Response:
        return await reference_files.get_response("index.html", request.scope)

    @app.get("/docs/", include_in_schema=False)
    async def reference_with_slash() -> Response:
        return RedirectResponse("/docs")
