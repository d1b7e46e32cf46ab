"""The options that settle a refusal or a doubt, kept as data until they are shown."""

from collections.abc import Iterable

from losscli.core.records import record
from losscli.core.system import command_line


@record
class Fix:
    """Options to add to a command, each with its value. A flag's value is None."""

    options: tuple[tuple[str, str | None], ...] = ()

    @classmethod
    def of(cls, option: str, value: str | None = None) -> "Fix":
        """Return the fix with one option, such as `Fix.of("--from", "logits")`."""
        return cls(((option, value),))

    @classmethod
    def agreed(cls, fixes: Iterable["Fix"]) -> "Fix":
        """Return one fix that does all of these, or an empty one if two of them disagree."""
        options = tuple(dict.fromkeys(pair for fix in fixes for pair in fix.options))
        return cls(options) if len(dict(options)) == len(options) else cls()

    def __add__(self, other: "Fix") -> "Fix":
        return Fix(self.options + other.options)

    def __bool__(self) -> bool:
        return bool(self.options)

    def __contains__(self, option: str) -> bool:
        return option in dict(self.options)

    def without(self, options: Iterable[str]) -> "Fix":
        """Return this fix less the named options."""
        unwanted = set(options)
        return Fix(tuple(pair for pair in self.options if pair[0] not in unwanted))

    @property
    def words(self) -> list[str]:
        """The arguments, as a program would receive them."""
        return [word for pair in self.options for word in pair if word is not None]

    def __str__(self) -> str:
        return command_line(self.words)


NO_FIX = Fix()
