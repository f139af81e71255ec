# Include this in .gitlab-ci.yml, and set two CI/CD variables:
#   BENCHGATE_GIT    the address of Benchgate's source
#   BENCHGATE_TOKEN  a project access token that may push, for the nightly job's history branch
.benchgate:
  image: rust:1.95
  variables:
    GIT_DEPTH: "0"
    # GitLab caches only what lies in the project's folder, and Cargo must not find the project
    # above Benchgate's builds. So the cache is moved out and back.
    XDG_CACHE_HOME: /tmp/cache
  cache:
    key: benchgate
    paths: [.benchgate-cache]
    when: always
  before_script:
    - if [ -d .benchgate-cache ]; then mv .benchgate-cache "$XDG_CACHE_HOME"; fi
    - cargo install --locked --git "$BENCHGATE_GIT" benchgate
  after_script:
    - if [ -d "$XDG_CACHE_HOME" ]; then mv "$XDG_CACHE_HOME" .benchgate-cache; fi

.benchgate-gate:
  extends: .benchgate
  artifacts:
    when: always
    paths: [benchgate/]
    reports:
      junit: benchgate/junit.xml

benchgate-merge-request:
  extends: .benchgate-gate
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - benchgate gate --base "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}" --out benchgate

benchgate-release:
  extends: .benchgate-gate
  rules:
    - if: $CI_COMMIT_TAG
  script:
    - git fetch --tags
    - benchgate gate --release --out benchgate

benchgate-nightly:
  extends: .benchgate
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - git remote set-url origin "https://oauth2:${BENCHGATE_TOKEN}@${CI_SERVER_FQDN}/${CI_PROJECT_PATH}.git"
    - benchgate history pull
    - status=0
    - benchgate run --update --again --machine gitlab || status=$?
    - benchgate history push
    - benchgate report --out site
    - benchgate detect
    - exit "$status"
  artifacts:
    when: always
    paths: [site/]
