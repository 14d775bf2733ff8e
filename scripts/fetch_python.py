"""Puts a Python from conda-forge into a folder. It runs before hwgen is installed, on whatever Python there is."""

import asyncio
import sys

import rattler


async def fetch(version, folder):
    # The build's name rules out the free-threaded one.
    specs = [f"python {version}.* *_cp{version.replace('.', '')}"]
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(fetch(*sys.argv[1:]))
    except Exception as error:  # rattler's errors share no base class.
        sys.exit(str(error))
