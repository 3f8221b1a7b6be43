<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="regress: new against old (baseline of record, from v1) on v2 (draft)" tests="4" failures="0" errors="0" skipped="0">
  <testsuite name="gate" tests="1" failures="0" errors="0" skipped="0">
    <properties>
      <property name="format" value="1" />
      <property name="verdict" value="pass" />
      <property name="dataset" value="v2" />
      <property name="baseline" value="old" />
      <property name="candidate" value="new" />
      <property name="baseline_of_record" value="v1" />
    </properties>
    <testcase classname="gate" name="verdict">
      <system-out>No check regressed beyond its threshold on 3 cases.
Note: The baseline fails 1 accepted case. That lowers its rates, but makes up for no regression. Until `regress promote`, only `min_pass_rate` guards them.</system-out>
    </testcase>
  </testsuite>
  <testsuite name="default" tests="3" failures="0" errors="0" skipped="0">
    <testcase classname="default" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 3</system-out>
    </testcase>
    <testcase classname="default" name="equals">
      <system-out>noise: 66.7% -&gt; 100.0% of 3</system-out>
    </testcase>
    <testcase classname="default" name="llm-rubric">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 3</system-out>
    </testcase>
  </testsuite>
</testsuites>
