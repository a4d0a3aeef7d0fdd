"""The base of every JSON object that the package reads or writes."""

import json

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True, defer_build=True, protected_namespaces=())

    def to_json(self) -> str:
        """The text that `--json` prints."""
        try:
            return self.model_dump_json(by_alias=True, indent=2)
        except ValueError:  # A file name that is not Unicode.
            return json.dumps(self.model_dump(by_alias=True), indent=2, default=str)
