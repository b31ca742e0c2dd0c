"""Turns as hosts log them."""


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tool(command, error=None):
    outcome = "Succeeded." if error is None else f"Failed: {error}"
    return {"role": "tool", "speaker": "Bash", "content": f"{command}\n{outcome}", "failed": error is not None}
