"""A data platform for measured results that have to be defended.

The public Python API is what each kind's package lists in `__all__`. All else is internal.
"""

__version__ = "0.1.0"
__all__ = ["InputError", "StudyWarning", "__version__"]

from evalplatform.errors import InputError, StudyWarning
