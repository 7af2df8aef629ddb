"""Text that other people wrote: how to read it, and how to show it safely."""

import codecs


def decoded(data: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that Windows tools write, with any system's line ends."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str, substitute: str = "?") -> str:
    """A control character could steer a terminal, end a script's comment, or break XML."""
    return "".join(character if character.isprintable() else substitute for character in text)
