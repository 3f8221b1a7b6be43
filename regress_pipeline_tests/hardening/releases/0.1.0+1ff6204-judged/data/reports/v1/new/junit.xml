<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="regress: new against old (baseline of record) on v1" tests="4" failures="2" errors="0" skipped="0">
  <testsuite name="gate" tests="1" failures="1" errors="0" skipped="0">
    <properties>
      <property name="format" value="1" />
      <property name="verdict" value="fail" />
      <property name="dataset" value="v1" />
      <property name="baseline" value="old" />
      <property name="candidate" value="new" />
      <property name="baseline_of_record" value="v1" />
    </properties>
    <testcase classname="gate" name="verdict">
      <failure message="FAIL: 1 check dropped by more than max_drop: default/equals. Cases that pass every check fell from 100.0% to 66.7%, below min_ratio 0.95 of that.">1 check dropped by more than max_drop: default/equals.
Cases that pass every check fell from 100.0% to 66.7%, below min_ratio 0.95 of that.
1 answer changed: 0 worse, 0 better, 0 same, 0 wrong on both sides, 1 not reviewed.</failure>
    </testcase>
  </testsuite>
  <testsuite name="default" tests="3" failures="1" errors="0" skipped="0">
    <testcase classname="default" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 3</system-out>
    </testcase>
    <testcase classname="default" name="equals">
      <failure message="regressed (confirmed): 100.0% -&gt; 66.7% of 3">regressed (confirmed): 100.0% -&gt; 66.7% of 3
t1: 'yes' -&gt; 'no'</failure>
    </testcase>
    <testcase classname="default" name="llm-rubric">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 3</system-out>
    </testcase>
  </testsuite>
</testsuites>
