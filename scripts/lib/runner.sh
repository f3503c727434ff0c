# Runs steps, and skips one whose inputs are those of a run that passed on this
# machine. Sourced by scripts/test, which defines step_NAME for each step;
# "inputs NAME", which sets $paths to git's pathspecs for them; and $unhurried,
# the steps that have no deadlines, and run side by side after the others.

# fingerprint STEP prints a hash of the step's inputs as they are in the working tree.
# It fails if the step has none, and must always run.
fingerprint() (
  paths=()
  inputs "$1"
  ((${#paths[@]})) || exit
  export GIT_INDEX_FILE=$logs/$1.index
  cp "$(env -u GIT_INDEX_FILE git rev-parse --git-path index)" "$GIT_INDEX_FILE" && git add -A || exit
  git rm -q --cached --ignore-unmatch '*go.work.sum' # go adds to these as it runs
  # The workspaces replace the pinned library by this tree's, so a new pin changes no step.
  for file in {cmd/dlock,ops}/go.{mod,sum} go.work ops/go.work; do
    git update-index --cacheinfo "100644,$(grep -v 'go-dlock/dlock v' "$file" | git hash-object --stdin),$file" || exit
  done
  {
    echo "$1"
    go version
    env | grep -E '^(DLOCK_TEST_|GOFLAGS=)' | sort
    git ls-files --stage -- scripts
    for group in "${paths[@]}"; do
      set -f
      git ls-files --stage -- $group # each group has exclusions of its own
    done
  } | git hash-object --stdin
)

# run_step STEP records its outcome in $logs.
run_step() {
  local before status
  before=$(fingerprint "$1") || before=
  if [[ -n $before && -z $rerun && -e $cache/passed/$before ]]; then
    echo "skip  $1: it has passed with these inputs" | tee "$logs/$1.outcome"
    return
  fi
  set +e
  TIMEFORMAT='%0R s, with %0U + %0S s of CPU'
  { time { (set -e && "step_$1") >"$logs/$1.log" 2>&1; }; } 2>"$logs/$1.time"
  status=$?
  set -e
  if ((status == 0)) && [[ -n $before && -z $go_test_flags && $(fingerprint "$1") == "$before" ]]; then
    mkdir -p "$cache/passed" && touch "$cache/passed/$before"
  fi
  echo "$( ((status == 0)) && echo pass || echo FAIL)  $1, in $(<"$logs/$1.time")" >"$logs/$1.outcome"
  grep -v 'no test files' "$logs/$1.log" | cat - "$logs/$1.outcome" || true
}

# run_steps STEP... starts them in that order, and fails if any does.
run_steps() {
  logs=$(mktemp -d)
  trap 'rm -rf "$logs"' EXIT
  export logs rerun go_test_flags
  local last=()
  for step; do
    if [[ " $unhurried " == *" $step "* ]]; then
      last+=("$step")
    else
      scripts/test --step "$step"
    fi
  done
  ((${#last[@]} == 0)) || echo "${last[@]}" | xargs -P 2 -n 1 scripts/test --step
  count() { cat "$logs"/*.outcome | grep -c "^$1" || true; }
  printf '\n' && cat "$logs"/*.outcome
  echo "$(count pass) passed, $(count FAIL) failed, $(count skip) skipped, in $SECONDS s"
  (($(count pass) + $(count skip) == $#))
}
