# shellcheck shell=bash
# What the jobs do alike on GitHub and GitLab.

history_branch=benchgate-history

fail() {
    echo "error: $*" >&2
    exit 2
}

# authenticate SERVER USER TOKEN
# Through the environment, so that the token is in no file and ends with this shell.
authenticate() {
    local at=${GIT_CONFIG_COUNT:-0} credentials
    credentials=$(printf '%s:%s' "$2" "$3" | base64 | tr -d '\n')
    export "GIT_CONFIG_KEY_$at=http.$1/.extraheader" \
        "GIT_CONFIG_VALUE_$at=Authorization: Basic $credentials" GIT_CONFIG_COUNT=$((at + 1))
}

# fetch_commits DEFAULT_BRANCH
# A service's checkout is shallow, and has no other branch and no tag.
fetch_commits() {
    local depth=
    [[ $(git rev-parse --is-shallow-repository) == false ]] || depth=--unshallow
    git fetch --quiet --no-recurse-submodules ${depth:+"$depth"} origin \
        '+refs/heads/*:refs/remotes/origin/*' '+refs/tags/*:refs/tags/*' "^refs/heads/$history_branch"
    if git show-ref --quiet --verify "refs/remotes/origin/$1"; then
        git remote set-head origin "$1"
    fi
}

# base_of_push BRANCH DEFAULT_BRANCH COMMIT_BEFORE
# A push to the default branch is judged whole. Any other branch is left to the gate's merge base,
# or a second push would pass what the first one slowed.
base_of_push() {
    [[ $1 == "$2" && $3 == *[!0]* ]] || return 0
    # After a force push, the commit is on no branch.
    if git cat-file -e "$3" 2>/dev/null || git fetch --quiet origin "$3"; then
        echo "--base=$3"
    fi
}

# with_user_flags COMMAND...
# Adds BENCHGATE_ARGS, which may hold quotes. Nothing in it is expanded or run.
with_user_flags() {
    local words word
    words=$(printf '%s' "${BENCHGATE_ARGS:-}" | xargs printf '%s\n') ||
        fail "cannot split the flags: $BENCHGATE_ARGS"
    while IFS= read -r word; do
        [[ -z $word ]] || set -- "$@" "$word"
    done <<<"$words"
    "$@"
}

# gate OUT BASE_FLAG
gate() {
    local base=$2 names_a_base='(^|[[:space:]])--(base|release|merge)([=[:space:]]|$)'
    [[ ! ${BENCHGATE_ARGS:-} =~ $names_a_base ]] || base=
    with_user_flags benchgate gate --out "$1" ${base:+"$base"}
}

# measure OUT
# The runs leave as a git bundle of JSON files, which `history pull` checks one by one.
measure() {
    local status=0 outbox
    with_user_flags benchgate run --update --again || status=$?
    outbox=$(mktemp -d)
    git init --quiet --bare "$outbox"
    benchgate history push "$outbox"
    if git -C "$outbox" show-ref --quiet; then
        git -C "$outbox" bundle create --quiet "$1/runs.bundle" "$history_branch"
    fi
    rm -rf "$outbox"
    return "$status"
}

# publish ARTIFACT SITE
publish() {
    local runs=$1/runs.bundle
    # The shared history comes first, so that the artifact cannot replace a run.
    benchgate history pull
    if [[ -f $runs && ! -L $runs ]] && git bundle verify --quiet "$runs"; then
        benchgate history pull "$runs"
        benchgate history push
    else
        echo "warning: the measuring job left no runs" >&2
    fi
    benchgate report --out "$2"
}
