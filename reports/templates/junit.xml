<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="benchgate" tests="{{ cases.len() }}" failures="{{ failures }}" errors="{{ errors }}" skipped="{{ skipped }}">
  {%- for case in cases %}
    <testcase classname="benchgate.{{ case.row.metric.name() }}" name="{{ case.row.name }}" time="0">
      {%- if let Some(element) = case.element %}
      <{{ element }} message="{{ case.message }}">{% if let Some(reason) = case.row.reason %}{{ reason }}{% endif %}</{{ element }}>
      {%- endif %}
      <system-out>{{ case.message }}</system-out>
    </testcase>
  {%- endfor %}
  </testsuite>
</testsuites>
