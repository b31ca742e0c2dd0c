"""Settings, from arguments, then `GRAPHMEM_*` variables, then a `.env` file in the working folder."""

import io
from pathlib import Path
from typing import Annotated, Any, Literal

from dotenv import dotenv_values
from platformdirs import user_cache_path, user_data_path
from pydantic import AfterValidator, AnyHttpUrl, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from graphmem.errors import InvalidInput
from graphmem.hosts.connection import HOOK_SECONDS
from graphmem.search.embedding import DEFAULT_MODEL
from graphmem.text.decoding import decode

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PREFIX = "GRAPHMEM_"

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True)

    home: Folder = Field(default_factory=lambda: user_data_path("graphmem", appauthor=False))
    cache: Folder = Field(default_factory=lambda: user_cache_path("graphmem", appauthor=False))
    demo: bool = False
    model: str = DEFAULT_MODEL

    neo4j: str | None = None
    neo4j_user: str | None = None
    neo4j_password: SecretStr | None = None
    neo4j_database: str | None = None
    maven_repository: str | None = None

    host: str = "127.0.0.1"
    port: int = Field(default=7411, ge=0, le=65535)
    allowed_hosts: str = ""
    workers: int = Field(default=1, ge=1, le=64)
    calls_per_minute: int = Field(default=60_000, ge=0)
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    metrics_token: SecretStr | None = Field(default=None, min_length=16)

    brief_tokens: int = Field(default=1720, ge=0)
    recall_tokens: int = Field(default=800, ge=0)
    recall_seconds: float = Field(default=5, ge=0)
    experience_skills: int = Field(default=3, ge=0)
    experience_traces: int = Field(default=5, ge=0)
    experience_world_models: int = Field(default=2, ge=0)
    session_days: float | None = Field(default=None, gt=0, le=100_000)
    idle_minutes: float = Field(default=30, ge=0, le=100_000)
    note_language: Literal["zh", "en"] = "zh"

    listen: bool = True
    hook_seconds: float = Field(default=HOOK_SECONDS, gt=0, le=25)
    mcp_tools: Literal["default", "all"] = "default"

    llm_url: AnyHttpUrl | None = None
    llm_model: str = ""
    llm_key: SecretStr | None = None
    llm_seconds: float = Field(default=3, gt=0)
    llm_private: bool = False

    token: SecretStr | None = None
    project: str | None = None
    machine: str | None = None

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """Arguments that are None are left to the variables."""
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            causes = (f"{_PREFIX}{str(each['loc'][0]).upper()}: {each['msg']}" for each in error.errors())
            raise InvalidInput(f"{'; '.join(causes)}.") from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        found = _read_dotenv(Path(".env"))
        ours = {name: found[key] for name in cls.model_fields if found.get(key := _PREFIX + name.upper())}
        return init_settings, env_settings, InitSettingsSource(settings_cls, ours)


def _read_dotenv(path: Path) -> dict[str, str | None]:
    """In whatever encoding it was saved: PowerShell's `>` writes UTF-16."""
    if not path.is_file():
        return {}
    try:
        return dotenv_values(stream=io.StringIO(decode(path.read_bytes()).text))
    except (OSError, InvalidInput) as error:
        raise InvalidInput(f"{path.absolute()} cannot be read: {error}") from error
