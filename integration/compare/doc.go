// Package compare holds Kiesel to the replies of Apache Kafka. One runner plays the
// scripts in scenarios/ against either broker, and recordings/ has what Kafka said.
// docs/comparison.md describes the scripts and the commands.
package compare
