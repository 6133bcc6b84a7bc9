"""A URL that may hold a password."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote, unquote, urlsplit

from fewsound.errors import DataError


@dataclass(frozen=True)
class Address:
    """As text it is the scheme, host and port alone: some cameras take a password in the path or query."""

    scheme: str
    host: str
    port: int | None
    path: str = field(repr=False)  # with the query
    user: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def parse(cls, url: str, what: str, schemes: Sequence[str], password_variable: str) -> Self:
        """No error repeats any part of `url`."""
        try:
            parts = urlsplit(url.encode().decode())  # it may hold bytes that are no text
            port, host = parts.port, (parts.hostname or "").encode("idna").decode()
        except ValueError:
            parts = None
        if parts and parts.scheme not in schemes:
            raise DataError(
                f"{what} is a URL that starts with {' or '.join(f'{each}://' for each in schemes)}"
            )
        # A / ? or # in a password ends the host early, and part of the password would pass for it.
        if (
            not parts
            or port == 0
            or not re.fullmatch(r"[\w.:%-]+", host)
            or url.count("@") > parts.netloc.count("@")
        ):
            raise DataError(
                f"{what} should look like {schemes[0]}://USER:PASSWORD@HOST:PORT. In a password or a path, "
                f"write / ? # @ as %2F %3F %23 %40; or put the password in {password_variable}"
            )
        path = quote(parts.path + (f"?{parts.query}" if parts.query else ""), "%/?:&=+,;!$'()*[]")
        password = unquote(parts.password) if parts.password else os.environ.get(password_variable, "")
        if re.search(r"[\ud800-\udfff]", password):
            raise DataError(f"{password_variable} is not UTF-8 text")
        if password and not parts.username:
            raise DataError(f"{what} has a password but no user: write {parts.scheme}://USER@HOST")
        return cls(parts.scheme, host, port, path, unquote(parts.username or ""), password)

    def __str__(self) -> str:
        return f"{self.scheme}://{self._place}"

    @property
    def url_with_password(self) -> str:
        login = f"{quote(self.user, '')}:{quote(self.password, '')}@" if self.user else ""
        return f"{self.scheme}://{login}{self._place}{self.path}"

    @property
    def _place(self) -> str:
        return (f"[{self.host}]" if ":" in self.host else self.host) + (f":{self.port}" if self.port else "")
