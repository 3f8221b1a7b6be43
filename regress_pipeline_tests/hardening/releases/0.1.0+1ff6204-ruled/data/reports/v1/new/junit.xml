<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="regress: new against old (baseline of record) on v1" tests="10" failures="2" errors="0" skipped="0">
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
      <failure message="FAIL: 1 check dropped by more than max_drop: tool/all comparisons. Cases that pass every check fell from 80.0% to 70.0%, below min_ratio 0.95 of that.">1 check dropped by more than max_drop: tool/all comparisons.
Cases that pass every check fell from 80.0% to 70.0%, below min_ratio 0.95 of that.
6 answers changed: 2 worse, 1 better, 2 same, 1 wrong on both sides, 0 not reviewed.
prose/pairwise: the candidate won 1, tied 0 and lost 1, a win rate of 50% (9% to 91%). These are too few cases for any result to fail. The order changed the judge's mind on 0 of 2. People agreed with the judge on 0 of 1 pair.
1 change passed on the referee's word: tool1</failure>
    </testcase>
  </testsuite>
  <testsuite name="label" tests="3" failures="0" errors="0" skipped="0">
    <testcase classname="label" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 3</system-out>
    </testcase>
    <testcase classname="label" name="all comparisons">
      <system-out>noise: 33.3% -&gt; 66.7% of 3</system-out>
    </testcase>
    <testcase classname="label" name="equals">
      <system-out>noise (netted): 33.3% -&gt; 66.7% of 3</system-out>
    </testcase>
  </testsuite>
  <testsuite name="prose" tests="2" failures="0" errors="0" skipped="0">
    <testcase classname="prose" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 2</system-out>
    </testcase>
    <testcase classname="prose" name="pairwise">
      <system-out>unchanged (1 broke, 1 fixed): 50.0% -&gt; 50.0% of 2
prose1: lost in both orders. As reply A: It is kinder.</system-out>
    </testcase>
  </testsuite>
  <testsuite name="tool" tests="4" failures="1" errors="0" skipped="0">
    <testcase classname="tool" name="completed">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 5</system-out>
    </testcase>
    <testcase classname="tool" name="all comparisons">
      <failure message="regressed (confirmed): 100.0% -&gt; 60.0% of 5">regressed (confirmed): 100.0% -&gt; 60.0% of 5</failure>
    </testcase>
    <testcase classname="tool" name="tool-args">
      <system-out>regressed (netted): 100.0% -&gt; 60.0% of 5
tool3: find.city: 'Oslo' -&gt; 'Bergen'
tool4: find.city: 'Oslo' -&gt; 'Oslo (NO)'</system-out>
    </testcase>
    <testcase classname="tool" name="tool-set">
      <system-out>unchanged: 100.0% -&gt; 100.0% of 5</system-out>
    </testcase>
  </testsuite>
</testsuites>
