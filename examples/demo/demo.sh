#!/bin/bash
# demo.sh [--keep]: starts, scales and upgrades a real Flink job in the lab, each by a git push,
# and shows a bad commit being caught.
# With --keep, the lab, the job and the agent stay up afterwards.
set -euo pipefail
HERE=$(dirname "$(readlink -f "$0")")
ROOT=$(dirname "$(dirname "$HERE")")
LAB=$ROOT/tests/lab/lab
KEEP=${1:-}

if [ -z "${LAB_INSIDE:-}" ]; then
    echo "Starting the lab: Kubernetes, Gitea and ZooKeeper. The first time, this downloads them."
    if [ "$KEEP" = --keep ] && ! "$LAB" status; then
        "$LAB" up
    fi
    exec "$LAB" run "$0" "$@"
fi

GITEA=http://10.200.0.1:3000
REPO=$GITEA/lab/demo.git
WORK=$LAB_DIR/demo
DATA=/var/lib/flinksync-demo
export PATH=$ROOT/build:$PATH no_proxy='*'

# gitea METHOD PATH [BODY]
gitea() {
    curl -sSf -X "$1" -H "Authorization: token $(cat "$LAB_DIR/gitea-token")" \
        -H 'Content-Type: application/json' ${3:+-d "$3"} "$GITEA/api/v1$2"
}

# step TITLE COMMAND...
step() {
    local start=$SECONDS
    printf '\n== %s\n' "$1"
    "${@:2}"
    echo "   ($((SECONDS - start)) s)"
}

indent() {
    sed 's/^/   /'
}

# Clears away this demo, or one that was kept.
clean_up() {
    local agent
    if agent=$(cat "$WORK/agent.pid" 2>/dev/null) && grep -qs flinksync "/proc/$agent/comm"; then
        kill "$agent"
    fi
    kubectl delete namespace demo --ignore-not-found >/dev/null
    gitea DELETE /repos/lab/demo >/dev/null 2>&1 || true
    rm -rf "$WORK" "$DATA"
}

prepare() {
    "$LAB" image 2.1 2>"$LAB_DIR/logs/image.log" || {
        cat "$LAB_DIR/logs/image.log"
        return 1
    }
    clean_up
    mkdir -m 777 "$DATA"
    kubectl create namespace demo >/dev/null
    gitea POST /user/repos '{"name": "demo", "default_branch": "main"}' >/dev/null
    git init -q -b main "$WORK/specs"
    cd "$WORK/specs"
    git config user.name lab
    git config user.email lab@lab.invalid
    git config commit.gpgSign false
    git config http.extraHeader "Authorization: token $(cat "$LAB_DIR/gitea-token")"
    git remote add origin "$REPO"
    git commit -q --allow-empty -m "Start the repository"
    git push -q -u origin main 2>/dev/null
}

start_agent() {
    local flags=(--repo "$REPO" --forge gitea --forge-token-file "$LAB_DIR/gitea-token")
    echo '$ flinksync install --crd-only | kubectl apply -f -' | indent
    flinksync install --crd-only | kubectl apply -f - | indent
    kubectl wait --for=condition=Established crd/flinkclusters.flinksync.dev >/dev/null
    echo "\$ flinksync run ${flags[*]} --interval 1s &" | indent
    XDG_CACHE_HOME=$WORK setsid flinksync run "${flags[@]}" --interval 1s \
        >"$WORK/agent.log" 2>&1 </dev/null &
    echo $! >"$WORK/agent.pid"
}

# Prints the head's status as "state: description", once it has one.
commit_status() {
    gitea GET "/repos/lab/demo/commits/$(git rev-parse HEAD)/status" | /usr/bin/python3 -c '
import json, sys
for status in json.load(sys.stdin)["statuses"] or []:
    if status["context"] == "flinksync/default/demo/ledger":
        print(status["status"] + ": " + status["description"])'
}

# push MESSAGE [VERDICT]: pushes the work tree, and shows each status that the commit gets on Gitea.
push() {
    local verdict=${2:-success} status shown='' deadline=$((SECONDS + 240))
    git add --all
    git diff --cached --diff-filter=M -U0 | sed -n '/^[-+] /p' | indent
    git commit -q -m "$1"
    git push -q 2>/dev/null
    while [[ $shown != $verdict:* ]]; do
        if [[ $shown =~ ^(success|failure): || $SECONDS -gt $deadline ]]; then
            echo "The commit did not end in $verdict. The agent's log:"
            cat "$WORK/agent.log"
            return 1
        fi
        sleep 0.5
        status=$(commit_status)
        [ "$status" = "$shown" ] || echo "$status" | indent
        shown=$status
    done
    flinksync status -n demo | indent
}

add_job() {
    cp "$HERE/specs/ledger.yaml" .
    push "Add the Ledger job"
}

scale() {
    sed -i 's/replicas: 1/replicas: 2/' ledger.yaml
    push "Add a TaskManager"
}

upgrade() {
    sed -i 's/flink:2.1$/flink:2.1-b/' ledger.yaml
    push "Use the new image"
}

job_id() {
    kubectl -n demo get flinkcluster ledger -o 'jsonpath={.status.jobId}'
}

break_job() {
    local before
    before=$(job_id)
    sed -i 's/, count]/, cuont]/' ledger.yaml
    push "Mistype the counter's uid" failure
    [ "$(job_id)" = "$before" ]
    echo "Job $before was never stopped." | indent
    git revert --no-commit HEAD
    push "Take the typo back"
}

audit() {
    "$ROOT/tests/lab/audit.py" "$DATA/output" | indent
    echo "No record was lost, repeated or miscounted." | indent
}

step "Load Flink 2.1, and make an empty repository on Gitea" prepare
[ "$KEEP" = --keep ] || trap clean_up EXIT
step "1. Install the CRD and start the agent" start_agent
step "2. Push a FlinkCluster: its job starts" add_job
step "3. Push a second replica: the same job scales in place" scale
step "4. Push a new image: the job moves to it by savepoint" upgrade
step "5. Push a typo that would cost the job its state: preflight catches it" break_job
step "Audit the job's output" audit

if [ "$KEEP" = --keep ]; then
    cat <<END

The lab, the job and the agent are still up. To play:
   tests/lab/lab exec bash
   cd $WORK/specs    # edit, commit and push
   tail -f $WORK/agent.log
'tests/lab/lab down', from outside, ends it all.
END
fi
