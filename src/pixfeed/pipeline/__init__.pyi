from .aligned import Aligned
from .group import Pipe
from .single import Pipeline
from .views import Views

__all__ = ["Aligned", "Pipe", "Pipeline", "Views"]
