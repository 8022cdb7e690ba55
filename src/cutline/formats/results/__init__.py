"""Results files: writing them, and reading what the previous run wrote."""

from cutline.formats.results.forms import FORMS, Draft, Output, form_for

__all__ = ["FORMS", "Draft", "Output", "form_for"]
