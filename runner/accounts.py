"""Finds the OS account for a piece of work, without keeping the agent waiting."""

import asyncio
import sys

from runner.protocol import Start
from runner.system import system
from runner.system.command import Account


def needs_logon(start: Start) -> bool:
    return sys.platform == "win32" and bool(start.account) and not start.request


async def account_for(name: str, password: str) -> Account:
    """Raises CannotStart. Only Windows uses the password."""
    if sys.platform == "win32" and name:
        from runner.windows.logon import log_on

        return await asyncio.to_thread(log_on, name, password)
    return system.find_account(name)
