//! The routine lines of each family of tools. A line that no pattern here matches is kept.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Cargo,
    Pytest,
    Unittest,
    Pip,
    Uv,
    Npm,
    Jest,
    Vitest,
    Tsc,
    Eslint,
    Go,
    Make,
    Maven,
}

/// Patterns, each matched from the start of a line.
struct Source {
    /// Lines that report success or progress, whatever names they hold.
    routine: &'static [&'static str],
    /// Lines that are routine unless they speak of an error or a warning.
    chatter: &'static [&'static str],
    /// The first line of a failure's report, in which no line counts as routine.
    failure: &'static [&'static str],
    /// The first line after that report.
    after_failure: &'static [&'static str],
}

pub(super) struct Rules {
    pub(super) routine: Pattern,
    pub(super) chatter: Pattern,
    pub(super) failure: Pattern,
    pub(super) after_failure: Pattern,
}

/// Alternatives for the start of a line, compiled when first used.
pub(super) struct Pattern {
    alternatives: &'static [&'static str],
    regex: OnceLock<Regex>,
}

impl Pattern {
    pub(super) const fn new(alternatives: &'static [&'static str]) -> Self {
        Self { alternatives, regex: OnceLock::new() }
    }

    pub(super) fn matches(&self, line: &str) -> bool {
        !self.alternatives.is_empty() && self.regex().is_match(line.as_bytes())
    }

    /// The length of the match.
    pub(super) fn length(&self, line: &str) -> Option<usize> {
        self.regex().find(line.as_bytes()).map(|found| found.end())
    }

    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let pattern = format!("^(?:{})", self.alternatives.join("|"));
            RegexBuilder::new(&pattern).unicode(false).build().expect("the patterns are valid")
        })
    }
}

impl Family {
    /// What `make test` or `npm test` may run. Installers are left out: their lines are too plain
    /// to tell from a script's own.
    pub(super) const BEHIND_A_TASK: [Self; 11] = [
        Self::Cargo,
        Self::Pytest,
        Self::Unittest,
        Self::Npm,
        Self::Jest,
        Self::Vitest,
        Self::Tsc,
        Self::Eslint,
        Self::Go,
        Self::Make,
        Self::Maven,
    ];

    pub(super) fn rules(self) -> &'static Rules {
        static RULES: [OnceLock<Rules>; 13] = [const { OnceLock::new() }; 13];
        RULES[self as usize].get_or_init(|| {
            let Source { routine, chatter, failure, after_failure } = self.source();
            let [routine, chatter, failure, after_failure] =
                [routine, chatter, failure, after_failure].map(Pattern::new);
            Rules { routine, chatter, failure, after_failure }
        })
    }

    fn source(self) -> Source {
        match self {
            Self::Cargo => CARGO,
            Self::Pytest => PYTEST,
            Self::Unittest => UNITTEST,
            Self::Pip => PIP,
            Self::Uv => UV,
            Self::Npm => NPM,
            Self::Jest => JEST,
            Self::Vitest => VITEST,
            Self::Tsc => TSC,
            Self::Eslint => ESLINT,
            Self::Go => GO,
            Self::Make => MAKE,
            Self::Maven => MAVEN,
        }
    }
}

const NOTHING: Source = Source { routine: &[], chatter: &[], failure: &[], after_failure: &[] };

const CARGO: Source = Source {
    routine: &[
        r" +(Compiling|Checking|Downloaded|Downloading|Fresh|Documenting|Adding) \S+ v\d",
        r" +(Downloading crates|Updating \S+ index|Locking \d+ packages?|Blocking waiting|Building \[)",
        r" +Running `\S*(rustc|rustdoc|clippy-driver|build-script-build|sccache)\b",
        r"test .+ \.\.\. ok$",
        r" +PASS \[ *[\d.]+s\] ",
        r"running \d+ tests?$",
        r"[.i]{20,} \d+/\d+$",
    ],
    chatter: &[],
    failure: &[r"failures:$"],
    after_failure: &[r"test result: "],
};

const PYTEST: Source = Source {
    routine: &[
        r"\S+::.+ PASSED *(\[ *\d+%\])?$",
        r"(\[gw\d+\] \[ *\d+%\] )?PASSED \S+::",
        r"(\S+\.(py|rst|txt) )?[.sx]+ *\[ *\d+%\]$",
        r"(\S+\.py [.sx]+|[.sx]{20,})$",
        r"(cachedir|plugins|configfile|hypothesis profile|asyncio)\b",
        r"-- Docs: https://docs\.pytest\.org",
    ],
    chatter: &[],
    failure: &[r"=+ (FAILURES|ERRORS) =+$"],
    after_failure: &[r"=+ (warnings summary|short test summary info|PASSES|.* in [\d.]+s.*) =+$"],
};

const UNITTEST: Source = Source {
    routine: &[
        r".* \.\.\. (ok|OK)$",
        r"[.sx]{20,}$",
        r"(Creating|Cloning|Destroying) test database for alias ",
    ],
    chatter: &[
        r"  +(Creating table|Running deferred SQL|Synchronize unmigrated|Apply all migrations)",
    ],
    failure: &[r"(FAIL|ERROR): "],
    after_failure: &[r"Ran \d+ tests? in "],
};

const PIP: Source = Source {
    routine: &[
        r" *(Collecting|Downloading|Using cached|Requirement already satisfied:|Obtaining|Processing|Saved) \S",
        r" *(Looking in (indexes|links):|Installing collected packages:|Building wheels for collected packages:)",
        r" *(Created wheel for|Stored in directory:|Attempting uninstall:|Found existing installation:|Uninstalling \S+:$)",
        r" +(Preparing|Installing|Getting|Building|Checking) .*(: started|status 'done'|\.\.\. done)$",
        r" +(━|╸|╺|[-#=> ])+ *[\d.]+/[\d.]+ (bytes|[kMG]B)",
        r" +(Link requires a different Python|Found link|Skipping link)",
    ],
    chatter: &[
        r" +(copying|creating|running|writing|adding|reading|removing|installing|changing mode of) ",
    ],
    failure: &[r" *(error|ERROR): "],
    after_failure: &[r"Successfully installed "],
};

const UV: Source = Source {
    routine: &[
        r" \+ [\w.-]+(==\d| @ )",
        r" *(Downloading|Downloaded) [\w.-]+( \([\d.]+\w+\))?$",
        r" +(Building|Built) \S+(==| @ )",
        r"(DEBUG|TRACE) ",
    ],
    chatter: &[],
    failure: &[r" *(×|error: )"],
    after_failure: &[],
};

const NPM: Source = Source {
    routine: &[
        r"npm http (fetch (GET|POST) (200|304)|cache) ",
        r"(add|change) \S+ \d+\.\d+\.\d+",
        r"Progress: resolved \d+",
        r"\(pass\) ",
    ],
    chatter: &[r"npm (sill|silly|verb|verbose|timing|info|notice) "],
    ..NOTHING
};

const JEST: Source = Source {
    routine: &[r" *PASS +\S+", r" +(✓|√) ", r" *\S+ +\| +100 \| +100 \| +100 \| +100 \| *$"],
    chatter: &[],
    failure: &[r"  ● "],
    after_failure: &[r" ?(PASS|FAIL) +\S", r"Test Suites: "],
};

const VITEST: Source = Source {
    routine: &[r" +(✓|√) "],
    chatter: &[],
    failure: &[r"(⎯)+ (Failed|Unhandled) "],
    after_failure: &[r" +Test Files "],
};

const TSC: Source = Source {
    routine: &[r"(TSFILE: )?\S+\.([cm]?[jt]sx?|map|tsbuildinfo)$"],
    chatter: &[
        r"\[?\d+:\d\d:\d\d( [AP]M)?(\]| -) (Project '|Building project|Projects in this build|Updating )",
        r" +\* \S+tsconfig\S*\.json$",
        r"  +(Imported via|Library (referenced|'lib)|Default library|Matched by|Referenced via|Type library|Entry point|File is |Part of 'files'|Root file)",
        r"(======== (Resolving (module|type)|Module name '\S+' was successfully)|File '.*' (does not exist|exists)|Loading module |Found 'package\.json'|Module resolution kind|Explicitly specified module|Resolving (in|real path))",
    ],
    ..NOTHING
};

const ESLINT: Source = Source { chatter: &[r"(\d{4}-\S+Z| ) eslint(rc)?:\S+ "], ..NOTHING };

const GO: Source = Source {
    routine: &[r"go: (downloading|finding|extracting|found) ", r"\?\s+\S+\s+\[no test files\]$"],
    // What `-x` prints.
    chatter: &[
        r"(mkdir -p \$WORK|packagefile |cat >\$WORK|\S*/pkg/tool/\S+ |cp \$WORK|# import config$|EOF$)",
    ],
    ..NOTHING
};

const MAKE: Source = Source {
    routine: &[
        r"g?make(\[\d+\])?: (Leaving directory|Nothing to be done)",
        r"\[ *\d+%\] (Building \w+ object|Built target|Linking )",
        r" +(CC|CXX|LD|AR|CCLD|CXXLD|AS|GEN) +\S+$",
    ],
    chatter: &[
        r"(ccache |libtool: \w+: +)?(\S*/)?(\w+-)*(cc|gcc|g\+\+|c\+\+|clang|clang\+\+|ar|ranlib)(-\d+)? \S",
    ],
    ..NOTHING
};

const MAVEN: Source = Source {
    routine: &[
        r"(\[INFO\] )?(Downloading|Downloaded) from \S+: ",
        r"Progress \(\d+\)",
        r"\[INFO\] *(-*|T E S T S|-+[<\[] .* [>\]]-+|--- .* ---)$",
        r"(\[INFO\] )?Running [\w.$]+$",
        r"(\[INFO\] )?Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time elapsed",
        r"\[DEBUG\]",
    ],
    chatter: &[
        r"\[INFO\] +(Scanning for|Using |Copying \d|skip non existing|Changes detected|Recompiling|Compiling \d|Nothing to compile|No sources to|No tests to|Surefire report|from \S*pom\.xml|Installing |Deleting |Finished at)",
    ],
    ..NOTHING
};
