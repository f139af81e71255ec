# Include this in .gitlab-ci.yml. docs/benchgate/ci.md has the manual.
spec:
  inputs:
    source:
      description: The address of Benchgate's git repository
    ref:
      description: The tag or commit of Benchgate to install
      default: v0.1.0
---
.benchgate:
  image: rust:1.95
  # GitLab starts no pipeline for jobs of .pre and .post alone. So these join the project's own
  # pipelines, and never make a merge request pipeline that lacks its jobs.
  stage: .post
  inherit:
    default: [tags]
  variables:
    BENCHGATE_SOURCE: $[[ inputs.source ]]
    BENCHGATE_REF: $[[ inputs.ref ]]
  script:
    - benchgate_source=$(mktemp -d)
    - git -C "$benchgate_source" init --quiet
    - git -C "$benchgate_source" fetch --quiet --depth 1 "$BENCHGATE_SOURCE" "$BENCHGATE_REF"
    - git -C "$benchgate_source" checkout --quiet FETCH_HEAD
    - bash "$benchgate_source/ci/jobs/gitlab" "$BENCHGATE_JOB"

.benchgate-runs-code:
  extends: .benchgate
  needs: []
  cache:
    key: benchgate
    paths: [.benchgate-cache/]
    when: always
  artifacts:
    when: always
    paths: [benchgate-report/]

# Code under test can write caches, so these jobs restore none.
.benchgate-runs-no-code:
  extends: .benchgate
  variables:
    # A runner's folder may hold what an earlier job left.
    GIT_STRATEGY: clone
    GIT_SUBMODULE_STRATEGY: none

.benchgate-gate:
  extends: .benchgate-runs-code
  variables:
    BENCHGATE_JOB: gate
  artifacts:
    reports:
      junit: benchgate-report/junit.xml

benchgate:
  extends: .benchgate-gate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_PIPELINE_SOURCE != "schedule"

benchgate-comment:
  extends: .benchgate-runs-no-code
  needs: [benchgate]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
    - if: $CI_COMMIT_BRANCH && $CI_PIPELINE_SOURCE != "schedule" && $CI_OPEN_MERGE_REQUESTS
      when: always
  allow_failure: true
  # Two at once could each write a first comment.
  resource_group: benchgate-comment-$CI_COMMIT_REF_SLUG
  environment:
    name: benchgate-comment
    action: access
  variables:
    BENCHGATE_JOB: comment

# Before the jobs that would publish the release.
benchgate-release:
  extends: .benchgate-gate
  stage: .pre
  rules:
    - if: $CI_COMMIT_TAG && $CI_PIPELINE_SOURCE != "schedule"

benchgate-nightly:
  extends: .benchgate-runs-code
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $BENCHGATE_NIGHTLY
  variables:
    BENCHGATE_JOB: measure
    # Runners come with several processors. Ratios to the reference make one history of them.
    BENCHGATE_ARGS: --machine gitlab

benchgate-publish:
  extends: .benchgate-runs-no-code
  needs: [benchgate-nightly]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $BENCHGATE_NIGHTLY
      when: always
  environment:
    name: benchgate-publish
    action: access
  variables:
    BENCHGATE_JOB: publish
  pages: true
  artifacts:
    paths: [public/]

benchgate-detect:
  extends: .benchgate-runs-no-code
  needs:
    - job: benchgate-publish
      artifacts: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $BENCHGATE_NIGHTLY
  variables:
    BENCHGATE_JOB: detect
