# Gates pull requests on regress-pipeline's verdict. Copy it to .github/workflows/regress.yml, then:
#   1. Set REGRESS_PACKAGE, and add your own files to `paths`.
#   2. Add your API keys as repository secrets.
#   3. For the first week, put `gate: {report_only: true}` in regress.yaml. Every report is still posted, and a
#      regression stays green, so you can tune the checks before they block anyone. An error is always red.
name: regress

on:
  pull_request:
    # Only what can move the numbers. Add your prompt files, case files, parsers and any agent's code.
    paths: &paths
      - regress.yaml
      - cases.*
      - prompts/**
      - data/baselines/**
      - data/datasets/**
      - data/replies/**
      - data/rulings/**
      - regress-constraints.txt
      - .github/workflows/regress.yml
  # A pull request can read main's cache but not another's, so this run fills the store for all of them.
  push:
    branches: [main]
    paths: *paths
  # GitHub evicts a cache after seven idle days, and the replies in it were paid for.
  schedule:
    - cron: "17 4 * * 1,4"
  workflow_dispatch:
    inputs:
      model:
        description: A key under `models`. Leave it empty for the `candidate` of regress.yaml.

env:
  # What pip installs: git+URL@COMMIT of your copy of regress-pipeline, or its path in this repository.
  REGRESS_PACKAGE: ""
  # The folder that holds regress.yaml. If you change it, change `paths` too.
  REGRESS_PROJECT: .

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  # This job runs the pull request's code, so its token can only read.
  gate:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      verdict: ${{ steps.summary.outputs.verdict }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Remove committed reports
        run: rm -rf -- "$REGRESS_PROJECT/data/reports"

      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"

      # If a `python` model, check or parser needs your app's dependencies, install them here too.
      - &install
        name: Install
        run: |
          if [ -z "$REGRESS_PACKAGE" ]; then
            echo "::error::Set REGRESS_PACKAGE in the workflow to regress-pipeline's git+URL@COMMIT, or its path."
            exit 1
          fi
          pip install --quiet --constraint "$REGRESS_PROJECT/regress-constraints.txt" -- "$REGRESS_PACKAGE"

      - &restore
        name: Restore the reply store
        uses: actions/cache/restore@v5
        with:
          path: ${{ env.REGRESS_PROJECT }}/data/store
          key: regress-store-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.job }}
          restore-keys: regress-store-

      - &history
        name: Restore the history of runs
        uses: actions/cache/restore@v5
        with:
          path: ${{ env.REGRESS_PROJECT }}/data/runs
          key: regress-runs-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: regress-runs-

      - name: Compare
        timeout-minutes: 60 # On the step, not the job, so that what was bought is still saved.
        env: &models
          MODEL: ${{ inputs.model }}
          # Add any variable that an `api_key_env` names. On a fork's pull request, all are empty.
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: regress compare -- "$MODEL"

      # Replies are paid for whatever the verdict, and also when a newer push cancels the run.
      - &save
        name: Save the reply store
        if: always()
        uses: actions/cache/save@v5
        with:
          path: ${{ env.REGRESS_PROJECT }}/data/store
          key: regress-store-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.job }}

      - name: Save the history of runs
        if: always()
        uses: actions/cache/save@v5
        with:
          path: ${{ env.REGRESS_PROJECT }}/data/runs
          key: regress-runs-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Write the job summary
        id: summary
        if: ${{ !cancelled() }}
        env:
          NO_SECRETS: >-
            ${{ github.event_name == 'pull_request' &&
            (github.event.pull_request.head.repo.full_name != github.repository || github.actor == 'dependabot[bot]') }}
        run: |
          reports="$RUNNER_TEMP/reports"
          mkdir -p "$reports"
          if cp -- "$REGRESS_PROJECT"/data/reports/*/*/* "$reports" 2> /dev/null; then
            verdict=$(jq -r .verdict "$reports/diff.json")
          else
            verdict=error
            printf '## ERROR: nothing was compared\n\nThe log of the job says why.\n' > "$reports/report.md"
          fi
          echo "verdict=$verdict" >> "$GITHUB_OUTPUT"
          if [ "$verdict" = error ] && [ "$NO_SECRETS" = true ]; then
            echo "> A pull request from a fork or from Dependabot gets no API key, so it can use stored replies only." \
              "To gate this one, review it, push its commits to a branch here and open a pull request from that." \
              $'\n' >> "$GITHUB_STEP_SUMMARY"
          fi
          cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"

      - name: Upload the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: regress-reports
          path: ${{ runner.temp }}/reports
          overwrite: true

  keep-caches:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - *restore
      - *history

  # This job can write, so it checks out nothing. A fork's token cannot comment: read the job summary there.
  comment:
    needs: gate
    if: >-
      ${{ !cancelled() && github.event_name == 'pull_request' &&
      github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: regress-reports

      - name: Keep one comment up to date
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          MARK: <!-- regress-pipeline ${{ github.workflow }} -->
        run: |
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          {
            echo "$MARK"
            cat report.md
            printf '\nFor %s. report.html is among the artifacts of [the run](%s).\n' "$COMMIT" "$run"
          } > comment.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
          if [ -n "$ours" ]; then
            gh api --silent --method PATCH "$issues/comments/${ours%%$'\n'*}" --field body=@comment.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@comment.md
          fi

  # Optional. To turn it on, set the repository variable REGRESS_PROMOTE to true, and in Settings > Actions >
  # General, allow GitHub Actions to create pull requests. It reads the verdict, as report_only makes a fail green.
  promote:
    needs: gate
    if: github.event_name == 'push' && vars.REGRESS_PROMOTE == 'true' && needs.gate.outputs.verdict == 'pass'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
          persist-credentials: false
      - *python
      - *install
      - *restore

      - name: Promote
        timeout-minutes: 60
        env: *models
        run: |
          if git rev-parse --quiet --verify HEAD^ && ! git diff --quiet HEAD^ HEAD -- "$REGRESS_PROJECT/data/baselines"; then
            echo "This commit brought a record of its own, so none is proposed."
            exit 0
          fi
          regress compare # From the store: it gives this checkout the passed gate that promoting asks for.
          regress promote

      - *save

      - name: Propose the new record
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: regress/promote
          TITLE: Promote the baseline of record
        run: |
          git add -- "$REGRESS_PROJECT/data/baselines" "$REGRESS_PROJECT/data/datasets"
          if git diff --cached --quiet -- "$REGRESS_PROJECT/data/baselines"; then
            echo "The record is up to date."
            exit 0
          fi
          body="The gate passed on $GITHUB_SHA. Once this is merged, later changes are compared with these replies."
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --quiet --message "$TITLE" --message "$body"
          gh auth setup-git
          git push --force origin "HEAD:refs/heads/$BRANCH"
          open=$(gh pr list --head "$BRANCH" --state open --json number,isCrossRepository \
            --jq 'map(select(.isCrossRepository | not)) | .[0].number // empty')
          if [ -n "$open" ]; then
            gh pr edit "$open" --body "$body"
          else
            gh pr create --base "$GITHUB_REF_NAME" --head "$BRANCH" --title "$TITLE" --body "$body"
          fi
