"""The one error that drivers raise."""


class DriverError(Exception):
    """The input cannot be used; the message names the cause. Mere damage is counted, not raised."""
