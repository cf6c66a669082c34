name: Groundwire
description: Gate a change, or run a plan to gated commits.

inputs:
  command:
    description: validate or autopilot
    default: validate
  base:
    description: For validate, the commit to compare with. The default is what a pull request is merged into, else HEAD^
    default: ""
  kind:
    description: For validate, feature, fix, refactor, docs or check
    default: ""
  tests-may-change:
    description: Ids or globs of existing tests that may change, one a line
    default: ""
  label:
    description: For validate, the label with which a maintainer permits the changed tests that the gate has listed
    default: ""
  plan:
    description: For autopilot, the plan's path. The default is the one active plan
    default: ""
  branch:
    description: For autopilot, a branch to work on and push. If it exists, the run goes on from its ticks
    default: ""
  token:
    description: >-
      The token that pushes the branch, or reads who added the label. The job's own cannot push a change to
      `.github/workflows/`
    default: ${{ github.token }}
  extras:
    description: Extras of Groundwire to install, such as browser
    default: ""
  artifact-name:
    description: The name under which the reports are uploaded
    default: groundwire

outputs:
  outcome:
    description: green, defect or blocked
    value: ${{ steps.run.outputs.outcome }}
  needs-approval:
    description: For validate, true if changed tests are all that the gate found
    value: ${{ steps.run.outputs.needs-approval }}
  started-at:
    description: For autopilot with a branch, the commit from which the run went on
    value: ${{ steps.run.outputs.started-at }}
  title:
    description: For autopilot, the plan's title
    value: ${{ steps.run.outputs.title }}
  artifacts:
    description: The folder with report.md, pull-request.md and junit.xml
    value: ${{ steps.run.outputs.artifacts }}

# Inputs reach the scripts as variables, so that no text of theirs is ever run.
runs:
  using: composite
  steps:
    # PATH stays as it is, so the project's tests keep the project's Python.
    - name: Get Python
      id: python
      continue-on-error: true
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install Groundwire
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # GitHub's builds of Python do not start in every container, or on every runner of your own.
        if ! "$PYTHON" -I -c '' 2> /dev/null; then PYTHON=python3; fi
        "$PYTHON" -I -m venv "$RUNNER_TEMP/groundwire"
        "$RUNNER_TEMP/groundwire/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    # A runner of your own is left as it is. Where this fails, Groundwire says what is missing.
    - name: Install the sandbox
      if: ${{ runner.os == 'Linux' && runner.environment == 'github-hosted' }}
      continue-on-error: true
      shell: bash
      run: |
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
        if ! command -v bwrap > /dev/null; then
          as_root apt-get update || true # One list that is out of reach need not be Ubuntu's.
          as_root apt-get install --yes bubblewrap
        fi
        as_root sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0

    - name: Run Groundwire
      id: run
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        BASE: ${{ inputs.base }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        KIND: ${{ inputs.kind }}
        TESTS_MAY_CHANGE: ${{ inputs.tests-may-change }}
        LABEL: ${{ contains(github.event.pull_request.labels.*.name, inputs.label) && inputs.label || '' }}
        LABEL_TOKEN: ${{ inputs.label && inputs.token || '' }}
        PLAN: ${{ inputs.plan }}
        BRANCH: ${{ inputs.branch }}
        PUSH_TOKEN: ${{ inputs.branch && inputs.token || '' }}
      run: |
        artifacts=$(mktemp -d "$RUNNER_TEMP/groundwire-artifacts.XXXXXX")
        echo "artifacts=$artifacts" >> "$GITHUB_OUTPUT"
        options=()
        while IFS= read -r glob; do
          if [ -n "$glob" ]; then options+=("--tests-may-change=$glob"); fi
        done <<< "$TESTS_MAY_CHANGE"
        case "$COMMAND" in
          validate)
            export GROUNDWIRE_TRUST=1 # It covers the base's settings, and none that the change brings.
            # A pull request's base.sha can lag, and the gate would blame it for what others have merged since.
            if [ -n "$BASE" ]; then
              :
            elif [[ "$GITHUB_REF" == refs/pull/*/merge && "$(git rev-parse HEAD)" == "$GITHUB_SHA" ]]; then
              BASE=HEAD^1
            elif ! BASE=$(git rev-parse --quiet --verify "refs/remotes/origin/$GITHUB_BASE_REF"); then
              BASE=${EVENT_BASE:-HEAD^}
            fi
            options+=("--base=$BASE" ${KIND:+"--kind=$KIND"})
            if [ -n "$LABEL" ]; then
              # This gate only asks, so it tells GitHub nothing. The next one reuses its runs.
              while IFS= read -r -d '' permit; do options+=("--tests-may-change=$permit"); done < <(
                GITHUB_ACTIONS='' GITHUB_OUTPUT='' GITHUB_STEP_SUMMARY='' \
                  "$RUNNER_TEMP/groundwire/bin/groundwire" validate --json "${options[@]}" |
                  "$RUNNER_TEMP/groundwire/bin/python" -I -m groundwire.ci.approval "$LABEL"
              )
            fi
            ;;
          autopilot)
            # A run takes its settings from the checkout, which on these events may be a stranger's.
            case "${GITHUB_EVENT_NAME:-}" in
              pull_request* | issue_comment | merge_group | workflow_run) ;;
              *) export GROUNDWIRE_TRUST=1 ;;
            esac
            if ! git config user.email > /dev/null; then
              git config user.name "github-actions[bot]"
              git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
            fi
            if [ -n "$BRANCH" ]; then
              # The token stays in the environment, which the model's commands do not get.
              # The empty helper shuts out the machine's own, which would answer first, or store the token.
              helper="credential.$GITHUB_SERVER_URL.helper"
              git config --replace-all "$helper" ''
              git config --add "$helper" '!f() { echo username=x-access-token; echo "password=$PUSH_TOKEN"; }; f'
              start=HEAD
              if git fetch --quiet origin "refs/heads/$BRANCH" 2> /dev/null; then start=FETCH_HEAD; fi
              git switch --quiet "--force-create=$BRANCH" "$start"
              echo "started-at=$(git rev-parse HEAD)" >> "$GITHUB_OUTPUT"
              options+=(--push)
            fi
            options+=(${PLAN:+-- "$PLAN"})
            ;;
          *)
            echo "The input 'command' must be validate or autopilot." >&2
            exit 2
            ;;
        esac
        exec "$RUNNER_TEMP/groundwire/bin/groundwire" "$COMMAND" "--artifacts=$artifacts" "${options[@]}"

    # A label counts only for a list that was uploaded before it. The first upload of a name is the one to keep.
    - name: Record which tests need permission
      if: ${{ !cancelled() && inputs.label && steps.run.outputs.request }}
      continue-on-error: true
      uses: actions/upload-artifact@v6
      with:
        name: ${{ steps.run.outputs.request }}
        path: ${{ steps.run.outputs.artifacts }}/gate/report.md

    - name: Upload the reports
      if: ${{ always() && steps.run.outputs.artifacts }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.run.outputs.artifacts }}
