"""A Hadoop Streaming command line, as the flags of `raymr stream`."""

import re
from collections import deque
from collections.abc import Iterator
from urllib.parse import quote_plus

from raymr.base.errors import InputError
from raymr.records.streaming.conf import COMMANDS, MAPS, PARTITIONER, REDUCERS, Conf, require_known
from raymr.records.streaming.patterns import input_paths

RENAMED = {
    "-numReduceTasks": "--reducers=",
    "-D": "--define=",
    "-jobconf": "--define=",
    "-partitioner": f"--define={PARTITIONER}=",
}
# These take every word up to the next flag, as a shell's wildcard gives them.
SEVERAL = "-input", "-file"
WITHOUT_EFFECT = "-verbose", "-lazyOutput"
PROGRAMS = "-mapper", "-combiner", "-reducer"
OTHERS = "-files", "-cmdenv", "-output", "-inputformat", "-outputformat"
# Hadoop heeds the first of each, where raymr's own flags heed the last.
ONCE = *PROGRAMS, "-output", "-numReduceTasks", "-partitioner"
UNSUPPORTED = re.compile(
    r"-(archives|cacheArchive|cacheFile|libjars|conf|fs|jt|io|inputreader|\w+debug)"
)
COMPRESS = "mapreduce.output.fileoutputformat.compress"
CODECS = {"GzipCodec": "gzip", "ZStandardCodec": "zstd"}


def translate_arguments(arguments: list[str]) -> list[str]:
    """raymr's own flags may stand among Hadoop's."""
    flags: list[str] = []
    seen: set[str] = set()
    rest = deque(arguments)
    while rest:
        word = rest.popleft()
        if UNSUPPORTED.fullmatch(word):
            raise InputError(f"raymr stream has no {word}. See raymr stream --help.")
        if word in (*RENAMED, *SEVERAL, *PROGRAMS, *OTHERS):
            if word in ONCE and word in seen:
                raise InputError(f"{word} is given twice. Remove one.")
            seen.add(word)
            for value in _take_values(word, rest):
                flags += _translate_flag(word, value)
        elif word.startswith("-D"):
            flags.append(RENAMED["-D"] + word[2:])
        elif word not in WITHOUT_EFFECT:
            flags.append(word)
    conf = Conf.of(flag.partition("=")[2] for flag in flags if flag.startswith(RENAMED["-D"]))
    defaults = list(_default_flags(flags, conf)) if "-input" in seen else []
    return [*defaults, *_compression_flags(conf), *flags]


def _take_values(word: str, rest: deque[str]) -> list[str]:
    if not rest:
        raise InputError(f"{word} needs a value after it.")
    values = [rest.popleft()]
    while word in SEVERAL and rest and not rest[0].startswith("-"):
        values.append(rest.popleft())
    return values


def _translate_flag(word: str, value: str) -> list[str]:
    if word in RENAMED:
        return [RENAMED[word] + value]
    if word in PROGRAMS:  # the setting has the command cut into words, as Hadoop does it
        return [f"-{word}={value}", f"--define={COMMANDS[word[1:]]}={quote_plus(value)}"]
    if word == "-input":
        return input_paths(value)
    if word == "-cmdenv":
        first, *others = value.strip(" ").split(" ")
        return [f"--env={pair}" for pair in [first, *(pair for pair in others if "=" in pair)]]
    if word in ("-file", "-files"):
        return [f"--file={path}" for path in (value.split(",") if word == "-files" else [value])]
    if word == "-output":
        path, mark, options = value.partition("?")
        return [f"--output={path.rstrip('/')}/{mark}{options}"]
    require_known(value if "." in value else f"org.apache.hadoop.mapred.{value}")
    return []


def _default_flags(flags: list[str], conf: Conf) -> Iterator[str]:
    """Where no program is named, Hadoop passes the lines on, and still sorts them."""
    yield "--mapper=cat"
    named = {flag.partition("=")[0] for flag in flags}
    if "--reducer" not in named and REDUCERS not in conf.values:
        yield "--reducers=1"
    if "--split-size" not in named:  # with this setting, files are split as Hadoop splits them
        yield f"--define={MAPS}=1"


def _compression_flags(conf: Conf) -> Iterator[str]:
    if conf.values.get(COMPRESS, "").lower() == "true":
        codec = conf.values.get(f"{COMPRESS}.codec", "DefaultCodec").rpartition(".")[2]
        if codec not in CODECS:
            raise InputError(f"raymr compresses with {' or '.join(CODECS)}, not with {codec}.")
        yield f"--compression={CODECS[codec]}"
