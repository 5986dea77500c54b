from . import cache, container, decoder, index

__all__ = ["cache", "container", "decoder", "index"]
