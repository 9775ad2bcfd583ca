from simmap.wording import counted, listed, quoted

__all__ = ["counted", "listed", "quoted"]
