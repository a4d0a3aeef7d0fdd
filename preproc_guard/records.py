"""The base of every JSON object that the package reads or writes."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True, protected_namespaces=())
