"""A Hadoop Streaming command line, as the flags of `raymr stream`."""

import re
from collections.abc import Iterator

from raymr.engine.errors import InputError
from raymr.records.streaming.conf import PARTITIONER, REDUCERS, Conf, require_known

SAME = {
    "-mapper": "--mapper=",
    "-combiner": "--combiner=",
    "-reducer": "--reducer=",
    "-cmdenv": "--env=",
    "-numReduceTasks": "--reducers=",
    "-D": "--define=",
    "-jobconf": "--define=",
    "-partitioner": f"--define={PARTITIONER}=",
}
# These take every word up to the next flag, as a shell's wildcard gives them.
SEVERAL = "-input", "-file"
WITHOUT_EFFECT = "-verbose", "-lazyOutput"
OTHERS = "-files", "-output", "-inputformat", "-outputformat"
UNSUPPORTED = re.compile(
    r"-(archives|cacheArchive|cacheFile|libjars|conf|fs|jt|io|inputreader|\w+debug)"
)
CODECS = {"GzipCodec": "gzip", "ZStandardCodec": "zstd"}


def translated(arguments: list[str]) -> list[str]:
    """raymr's own flags may stand among Hadoop's."""
    flags: list[str] = []
    rest, is_hadoops = arguments[::-1], False
    while rest:
        if UNSUPPORTED.fullmatch(word := rest.pop()):
            raise InputError(f"raymr stream has no {word}. See raymr stream --help.")
        if word in (*SAME, *SEVERAL, *OTHERS):
            if not rest:
                raise InputError(f"{word} needs a value after it.")
            values = [rest.pop()]
            while word in SEVERAL and rest and not rest[-1].startswith("-"):
                values.append(rest.pop())
            flags += (flag for value in values for flag in _flags(word, value))
            is_hadoops |= word == "-input"
        elif word.startswith("-D"):
            flags.append(SAME["-D"] + word[2:])
        elif word not in WITHOUT_EFFECT:
            flags.append(word)
    conf = Conf.of(flag.partition("=")[2] for flag in flags if flag.startswith(SAME["-D"]))
    return [*(_defaults(flags, conf) if is_hadoops else ()), *_compression(conf), *flags]


def _flags(word: str, value: str) -> list[str]:
    if word in SAME:
        return [SAME[word] + value]
    if word == "-input":
        return [path for own in re.split(r",(?![^{]*\})", value) for path in _unbraced(own)]
    if word in ("-file", "-files"):
        return [f"--file={path}" for path in (value.split(",") if word == "-files" else [value])]
    if word == "-output":
        path, mark, options = value.partition("?")
        return [f"--output={path.rstrip('/')}/{mark}{options}"]
    require_known(value if "." in value else f"org.apache.hadoop.mapred.{value}")
    return []


def _unbraced(pattern: str) -> list[str]:
    """Hadoop's patterns have `{a,b}`."""
    if not (match := re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", pattern)):
        return [pattern]
    return [path for own in match[2].split(",") for path in _unbraced(match[1] + own + match[3])]


def _defaults(flags: list[str], conf: Conf) -> Iterator[str]:
    """Where no program is named, Hadoop passes the lines on, and still sorts them."""
    yield "--mapper=cat"
    named = {flag.partition("=")[0] for flag in flags}
    if "--reducer" not in named and REDUCERS not in conf.values:
        yield "--reducers=1"


def _compression(conf: Conf) -> Iterator[str]:
    if conf.values.get(name := "mapreduce.output.fileoutputformat.compress", "").lower() == "true":
        codec = conf.values.get(f"{name}.codec", "DefaultCodec").rpartition(".")[2]
        if codec not in CODECS:
            raise InputError(f"raymr compresses with {' or '.join(CODECS)}, not with {codec}.")
        yield f"--compression={CODECS[codec]}"
