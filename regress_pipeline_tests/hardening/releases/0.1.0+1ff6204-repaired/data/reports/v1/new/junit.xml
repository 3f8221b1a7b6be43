<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="regress: new against old on v1 (draft); nothing read what the replies say on default" tests="3" failures="2" errors="0" skipped="0">
  <testsuite name="gate" tests="1" failures="1" errors="0" skipped="0">
    <properties>
      <property name="format" value="1" />
      <property name="verdict" value="fail" />
      <property name="dataset" value="v1" />
      <property name="baseline" value="old" />
      <property name="candidate" value="new" />
    </properties>
    <testcase classname="gate" name="verdict">
      <failure message="FAIL; nothing read what the replies say on default: 1 check dropped by more than max_drop: default/is-json. Cases that pass every check fell from 100.0% to 0.0%, below min_ratio 0.95 of that.">FAIL; nothing read what the replies say on default
1 check dropped by more than max_drop: default/is-json.
Cases that pass every check fell from 100.0% to 0.0%, below min_ratio 0.95 of that.
Note: Adapted: new is not sent `temperature`. Your app needs that change too.</failure>
    </testcase>
  </testsuite>
  <testsuite name="default" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="default" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 15</system-out>
    </testcase>
    <testcase classname="default" name="is-json">
      <failure message="regressed (confirmed): 100.0% -&gt; 0.0% of 15">regressed (confirmed): 100.0% -&gt; 0.0% of 15
c0: the JSON is wrapped in a code fence
c1: the JSON is wrapped in a code fence
c10: the JSON is wrapped in a code fence
c11: the JSON is wrapped in a code fence
c12: the JSON is wrapped in a code fence
c13: the JSON is wrapped in a code fence
c14: the JSON is wrapped in a code fence
c2: the JSON is wrapped in a code fence
c3: the JSON is wrapped in a code fence
c4: the JSON is wrapped in a code fence
c5: the JSON is wrapped in a code fence
c6: the JSON is wrapped in a code fence
c7: the JSON is wrapped in a code fence
c8: the JSON is wrapped in a code fence
c9: the JSON is wrapped in a code fence</failure>
    </testcase>
  </testsuite>
</testsuites>
