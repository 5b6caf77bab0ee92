"""The asyncio daemon."""
