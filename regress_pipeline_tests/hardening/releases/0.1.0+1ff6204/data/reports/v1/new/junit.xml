<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="regress: new against old (baseline of record) on v1" tests="3" failures="2" errors="0" skipped="0">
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
      <failure message="FAIL: 1 check dropped by more than max_drop: default/equals. Cases that pass every check fell from 100.0% to 83.3%, below min_ratio 0.95 of that.">1 check dropped by more than max_drop: default/equals.
Cases that pass every check fell from 100.0% to 83.3%, below min_ratio 0.95 of that.
Note: Names were not scrubbed from this dataset. Review it before you commit it.</failure>
    </testcase>
  </testsuite>
  <testsuite name="default" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="default" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 6</system-out>
    </testcase>
    <testcase classname="default" name="equals">
      <failure message="regressed (confirmed): 100.0% -&gt; 83.3% of 6">regressed (confirmed): 100.0% -&gt; 83.3% of 6
t1: 'yes' -&gt; 'no'</failure>
    </testcase>
  </testsuite>
</testsuites>
