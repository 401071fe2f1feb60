"""The process itself. It knows no effect by name: effects reach it as programs."""
