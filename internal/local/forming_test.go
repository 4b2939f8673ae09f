package local_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/server"
)

func TestBrokersBeyondTheVotersObserve(t *testing.T) {
	for brokers, want := range map[int]string{
		1: "voters [1] observers []", 2: "voters [1] observers [2]", 3: "voters [1 2 3] observers []", 5: "voters [1 2 3] observers [4 5]",
	} {
		t.Run(fmt.Sprint(brokers), func(t *testing.T) {
			script(t, brokers, func(t *testing.T, c *cluster) {
				all := c.running()
				for _, id := range all {
					c.expectQuorum(id, want)
					expect(t, "brokers", c.brokersShownBy(id), all)
				}
				c.create(all)
				c.write("a")
				c.awaitCopies("a", all...)
			})
		})
	}
}

func TestFiveVotersOutlastTwoButNotThree(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		c.ready(c.launch(1), c.launch(2), c.launch(3), c.launch(4), c.launch(5))
		c.expectQuorum(5, "voters [1 2 3 4 5] observers []")
		c.create(on(1, 2, 3))
		c.write("a")
		c.kill(1, 2)
		c.await("leader 3 isr [3]")
		c.write("b")
		expect(t, "records", c.consume(3), "a b")
		c.kill(4)
		expectError(t, c.createVia(5, wiretest.CreateTopic("other", 1)), kerr.RequestTimedOut)
	}, voters(1, 2, 3, 4, 5))
}

func TestStartOrderDoesNotMatter(t *testing.T) {
	for _, order := range [][]int32{{1, 2, 3, 4}, {4, 3, 2, 1}, {2, 4, 1, 3}} {
		t.Run(fmt.Sprint(order), func(t *testing.T) {
			script(t, 0, func(t *testing.T, c *cluster) {
				var nodes []func() error
				for _, id := range order {
					nodes = append(nodes, c.launch(id))
					time.Sleep(2 * time.Second)
				}
				c.ready(nodes...)
				for _, id := range order {
					expect(t, "brokers", c.brokersShownBy(id), on(1, 2, 3, 4))
				}
				c.expectQuorum(4, "voters [1 2 3] observers [4]")
			}, voters(1, 2, 3))
		})
	}
}

func TestNewClusterWaitsForEveryVoterAndNamesTheMissing(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		first, second := c.launch(1), c.launch(2)
		c.awaitLog(`"node":1`, "a new cluster needs every voter", `"missing_voters":"3@`+address(3)+`"`)
		expect(t, "running", c.running(), nil)
		c.ready(c.launch(3), first, second)
	}, voters(1, 2, 3))
}

func TestBootstrapServersStandInForTheVoters(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		const both = "process.roles=broker,controller"
		c.ready(c.launch(4, "process.roles=broker"), c.launch(3, both), c.launch(2, both), c.launch(1, both))
		c.expectQuorum(4, "voters [1 2 3] observers [4]")
		c.create(on(1, 4))
		c.write("a")
		c.loseDisk(1)
		c.restart(1)
		c.await("leader 4 isr [1 4]")
		c.awaitCopies("a", 1, 4)
		c.expectQuorum(4, "voters [1 2 3] observers [4]")
	}, fmt.Sprintf("controller.quorum.bootstrap.servers=%s,%s,%s", address(2), address(1), address(3)))
}

func TestNodeThatIsOnlyAControllerHoldsNoPartitions(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		controller := func(id int32) func() error {
			return c.launch(id, "process.roles=controller", "controller.listener.names=CONTROLLER", "listeners=CONTROLLER://"+address(id))
		}
		c.ready(controller(1), controller(2), controller(3), c.launch(4, "process.roles=broker"), c.launch(5, "process.roles=broker"))
		c.expectQuorum(4, "voters [1 2 3] observers [4 5]")
		expect(t, "brokers", c.brokersShownBy(4), on(4, 5))
		client := c.dial(1)
		client.Send(12, wiretest.Metadata())
		client.ExpectClosed()

		c.create(on(4, 5))
		c.write("a")
		c.stop(1)
		c.kill(4)
		c.await("leader 5 isr [5]")
		expect(t, "records", c.consume(5), "a")
		c.restart(1, 4)
		c.await("leader 5 isr [4 5]")
	}, voters(1, 2, 3))
}

func TestLoneBrokerGrowsToThreeVoters(t *testing.T) {
	script(t, 1, func(t *testing.T, c *cluster) {
		c.create(on(1))
		c.write("a")
		c.ready(c.launch(2, voters(1, 2, 3)), c.launch(3, voters(1, 2, 3)))
		c.expectQuorum(1, "voters [1 2 3] observers []")
		check(t, c.reassign(2, on(1, 2, 3)))
		c.await("leader 1 isr [1 2 3]")
		c.kill(1)
		c.await("leader 2 isr [2 3]")
		expect(t, "records", c.consume(2), "a")
		c.restart(1)
		c.await("leader 2 isr [1 2 3]")
	})
}

func TestBrokerThatAnswersAnAdminRequestShowsItAtOnce(t *testing.T) {
	script(t, 4, func(t *testing.T, c *cluster) {
		for _, id := range c.running() {
			name := fmt.Sprint("via-", id)
			shown := func() error {
				return kerr.ErrorForCode(ask[*kmsg.MetadataResponse](c, id, 12, wiretest.Metadata(name)).Topics[0].ErrorCode)
			}
			check(t, c.createVia(id, wiretest.CreateTopic(name, 50)))
			check(t, shown())
			expectError(t, c.createVia(id%4+1, wiretest.CreateTopic(name, 1)), kerr.TopicAlreadyExists)
			ask[*kmsg.DeleteTopicsResponse](c, id, 5, &kmsg.DeleteTopicsRequest{TopicNames: []string{name}})
			expectError(t, shown(), kerr.UnknownTopicOrPartition)
		}
	})
}

func TestTopicsOfTheStartAreSpreadOverBrokersAndRacks(t *testing.T) {
	script(t, 0, func(t *testing.T, c *cluster) {
		opts := local.Options{Brokers: 4, Config: c.config(1), Customize: func(id int32, cfg *server.Config) {
			cfg.Host, cfg.Settings["broker.rack"] = c.host(id), fmt.Sprint(id <= 2)
		}}
		opts.Topics = []server.Topic{{Name: topic, Partitions: 12, Replicas: 2}}
		all, err := local.Start(t.Context(), opts)
		check(t, err)
		defer all.Close()
		led := map[int32]int{}
		for _, p := range ask[*kmsg.MetadataResponse](c, 4, 12, wiretest.Metadata(topic)).Topics[0].Partitions {
			led[p.Leader]++
			expect(t, fmt.Sprint(p.Replicas, " share a rack"), p.Replicas[0] <= 2 == (p.Replicas[1] <= 2), false)
		}
		expect(t, "partitions led", led, map[int32]int{1: 3, 2: 3, 3: 3, 4: 3})
	})
}
