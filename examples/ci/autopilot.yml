# Copy to .github/workflows/. Runs a plan, pushes what went green, and opens a pull request.
# Started again with the same branch, it goes on from the plan's ticks.
# First turn on Settings > Actions > General > Allow GitHub Actions to create and approve pull requests.
name: Groundwire autopilot

on:
  workflow_dispatch:
    inputs:
      plan:
        description: The plan's path
        required: true
      branch:
        description: The branch for the work, such as groundwire/my-plan
        required: true

permissions:
  contents: write
  pull-requests: write

concurrency: groundwire-${{ inputs.branch }}

jobs:
  autopilot:
    runs-on: ubuntu-latest # The action installs the sandbox. On a runner of your own, install bubblewrap.
    timeout-minutes: 300 # Keep limits.run_seconds below this, so that the run ends by itself, with a report.
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false # The model's commands can read the checkout.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install what the project's tests need
        run: pip install --editable . pytest
      - uses: OWNER/groundwire@main # Your copy of Groundwire. Pin a commit.
        id: track
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          command: autopilot
          plan: ${{ inputs.plan }}
          branch: ${{ inputs.branch }}
      - name: Open or update the pull request
        if: ${{ !cancelled() && steps.track.outputs.outcome && steps.track.outputs.artifacts }}
        env:
          # Unless you give a token of your own here, the pull request's checks wait for approval.
          GH_TOKEN: ${{ github.token }}
          BRANCH: ${{ inputs.branch }}
          BEFORE: ${{ steps.track.outputs.started-at }}
          TITLE: ${{ steps.track.outputs.title }}
          TEXT: ${{ steps.track.outputs.artifacts }}/pull-request.md
        run: |
          pushed=$(git rev-parse --quiet --verify "refs/remotes/origin/$BRANCH") || exit 0
          if git merge-base --is-ancestor "$pushed" "$GITHUB_SHA"; then exit 0; fi
          number=$(gh pr list --head "$BRANCH" --state open --json number,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          if [ -z "$number" ]; then
            gh pr create --head "$BRANCH" --base "$GITHUB_REF_NAME" --title "$TITLE" --body-file "$TEXT"
          elif [ "$pushed" != "$BEFORE" ]; then
            # This job knows only its own stages, so the earlier text is kept as a comment.
            earlier=$(gh pr view "$number" --json body --jq .body)
            printf 'The description before this run:\n\n%s\n' "$earlier" | gh pr comment "$number" --body-file -
            gh pr edit "$number" --body-file "$TEXT"
          fi
