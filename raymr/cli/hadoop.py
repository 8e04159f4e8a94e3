"""A Hadoop Streaming command line, as the flags of `raymr stream`."""

import re
from collections.abc import Iterator
from urllib.parse import quote_plus

from raymr.base.errors import InputError
from raymr.records.streaming.conf import COMMANDS, MAPS, PARTITIONER, REDUCERS, Conf, require_known
from raymr.records.streaming.patterns import input_paths

SAME = {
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
CODECS = {"GzipCodec": "gzip", "ZStandardCodec": "zstd"}


def translated(arguments: list[str]) -> list[str]:
    """raymr's own flags may stand among Hadoop's."""
    flags: list[str] = []
    rest, seen = arguments[::-1], set[str]()
    while rest:
        if UNSUPPORTED.fullmatch(word := rest.pop()):
            raise InputError(f"raymr stream has no {word}. See raymr stream --help.")
        if word in (*SAME, *SEVERAL, *PROGRAMS, *OTHERS):
            if word in ONCE and word in seen:
                raise InputError(f"{word} is given twice. Remove one.")
            seen.add(word)
            if not rest:
                raise InputError(f"{word} needs a value after it.")
            values = [rest.pop()]
            while word in SEVERAL and rest and not rest[-1].startswith("-"):
                values.append(rest.pop())
            flags += (flag for value in values for flag in _flags(word, value))
        elif word.startswith("-D"):
            flags.append(SAME["-D"] + word[2:])
        elif word not in WITHOUT_EFFECT:
            flags.append(word)
    conf = Conf.of(flag.partition("=")[2] for flag in flags if flag.startswith(SAME["-D"]))
    return [*(_defaults(flags, conf) if "-input" in seen else ()), *_compression(conf), *flags]


def _flags(word: str, value: str) -> list[str]:
    if word in SAME:
        return [SAME[word] + value]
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


def _defaults(flags: list[str], conf: Conf) -> Iterator[str]:
    """Where no program is named, Hadoop passes the lines on, and still sorts them."""
    yield "--mapper=cat"
    named = {flag.partition("=")[0] for flag in flags}
    if "--reducer" not in named and REDUCERS not in conf.values:
        yield "--reducers=1"
    if "--split-size" not in named:  # with this setting, files are split as Hadoop splits them
        yield f"--define={MAPS}=1"


def _compression(conf: Conf) -> Iterator[str]:
    if conf.values.get(name := "mapreduce.output.fileoutputformat.compress", "").lower() == "true":
        codec = conf.values.get(f"{name}.codec", "DefaultCodec").rpartition(".")[2]
        if codec not in CODECS:
            raise InputError(f"raymr compresses with {' or '.join(CODECS)}, not with {codec}.")
        yield f"--compression={CODECS[codec]}"
