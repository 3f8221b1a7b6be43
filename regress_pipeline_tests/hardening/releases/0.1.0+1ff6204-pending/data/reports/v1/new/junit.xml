<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="regress: new against old on v1" tests="1" failures="1" errors="0" skipped="0">
  <testsuite name="gate" tests="1" failures="1" errors="0" skipped="0">
    <properties>
      <property name="format" value="1" />
      <property name="verdict" value="inconclusive" />
      <property name="dataset" value="v1" />
      <property name="baseline" value="old" />
      <property name="candidate" value="new" />
    </properties>
    <testcase classname="gate" name="verdict">
      <failure message="INCONCLUSIVE: Pending: batch batch-140716965001152-0, of 2 calls to old, from 2027-01-01 00:29 UTC. Pending: batch batch-140716965016896-1, of 2 calls to new, from 2027-01-01 00:29 UTC. Run the same again later, to collect and go on.">Pending: batch batch-140716965001152-0, of 2 calls to old, from 2027-01-01 00:29 UTC.
Pending: batch batch-140716965016896-1, of 2 calls to new, from 2027-01-01 00:29 UTC.
Run the same again later, to collect and go on.</failure>
    </testcase>
  </testsuite>
</testsuites>
