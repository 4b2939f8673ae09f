<?xml version="1.0" encoding="UTF-8"?>
<!-- Not a project: the jars that Kafka Streams adds to those of ../kafka/pom.xml, which include Connect. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.github.kiesel-mq</groupId>
  <artifactId>framework-jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <!-- The Makefile passes kafka.version. -->
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-streams</artifactId>
      <version>${kafka.version}</version>
    </dependency>
  </dependencies>
</project>
