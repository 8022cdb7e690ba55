"""Marks for the tests that need a program which pip does not install."""

import shutil

import pytest


def _needs(command, name):
    return pytest.mark.skipif(not shutil.which(command), reason=f"needs {name}")


needs_exiftool = _needs("exiftool", "ExifTool")
needs_exiv2 = _needs("exiv2", "Exiv2")
needs_libreoffice = _needs("soffice", "LibreOffice")
