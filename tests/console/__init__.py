"""A package, so that its browser closes when its tests end: Playwright holds the thread's event loop until then."""
