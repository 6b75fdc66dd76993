// franz-go behind the line protocol of ../README.md.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

type record struct {
	Key       *string     `json:"key"`
	Value     *string     `json:"value"`
	Headers   [][2]string `json:"headers"`
	Partition int32       `json:"partition"`
	Offset    int64       `json:"offset"`
	Timestamp int64       `json:"timestamp"`
}

type request struct {
	Op, Topic, Codec, Member, Group string
	Records                         []record
	Offset, Timestamp               int64
	Count, Partitions               int
	Cooperative                     bool
	Settings                        map[string]*string
}

type member struct {
	client   *kgo.Client
	mutex    sync.Mutex
	received []record
	failure  error
}

var (
	forever = context.Background()
	members = map[string]*member{}
	codecs  = map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
	}
)

func connect(options ...kgo.Opt) *kgo.Client {
	common := []kgo.Opt{
		kgo.SeedBrokers(os.Args[1]),
		kgo.FetchMaxWait(100 * time.Millisecond),
		kgo.MetadataMinAge(50 * time.Millisecond),
	}
	client, err := kgo.NewClient(append(common, options...)...)
	if err != nil {
		panic(err) // only for options that contradict each other
	}
	return client
}

func toBytes(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

func toText(data []byte) *string {
	if data == nil {
		return nil
	}
	text := string(data)
	return &text
}

func version() (string, error) {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/twmb/franz-go" {
			return module.Version[1:], nil
		}
	}
	return "", errors.New("franz-go is not linked in")
}

func produce(r request) error {
	client := connect(kgo.ProducerBatchCompression(codecs[r.Codec]))
	defer client.Close()
	var records []*kgo.Record
	for _, each := range r.Records {
		sent := &kgo.Record{Topic: r.Topic, Key: toBytes(each.Key), Value: toBytes(each.Value)}
		for _, pair := range each.Headers {
			sent.Headers = append(sent.Headers, kgo.RecordHeader{Key: pair[0], Value: []byte(pair[1])})
		}
		records = append(records, sent)
	}
	return client.ProduceSync(forever, records...).FirstErr()
}

func poll(client *kgo.Client, limit int) ([]record, error) {
	fetches := client.PollRecords(forever, limit)
	var records []record
	for _, each := range fetches.Records() {
		headers := [][2]string{}
		for _, header := range each.Headers {
			headers = append(headers, [2]string{header.Key, string(header.Value)})
		}
		records = append(records, record{toText(each.Key), toText(each.Value), headers,
			each.Partition, each.Offset, each.Timestamp.UnixMilli()})
	}
	return records, fetches.Err()
}

func read(r request) ([]record, error) {
	start := map[string]map[int32]kgo.Offset{r.Topic: {0: kgo.NewOffset().At(r.Offset)}}
	client := connect(kgo.ConsumePartitions(start))
	defer client.Close()
	var records []record
	for len(records) < r.Count {
		more, err := poll(client, r.Count-len(records))
		if err != nil {
			return nil, err
		}
		records = append(records, more...)
	}
	return records, nil
}

// A member commits each poll before it lets a rebalance go on.
func (m *member) run() {
	for failed := false; !failed; {
		records, err := poll(m.client, 0)
		var lostSession *kgo.ErrGroupSession
		if err == nil || errors.As(err, &lostSession) { // after which it joins again by itself
			err = m.client.CommitUncommittedOffsets(forever)
		}
		m.client.AllowRebalance()
		m.mutex.Lock()
		m.received, m.failure = append(m.received, records...), err
		m.mutex.Unlock()
		failed = err != nil
	}
}

func join(r request) {
	balancer := kgo.RangeBalancer()
	if r.Cooperative {
		balancer = kgo.CooperativeStickyBalancer()
	}
	client := connect(kgo.ClientID(r.Member), kgo.ConsumerGroup(r.Group), kgo.ConsumeTopics(r.Topic),
		kgo.Balancers(balancer), kgo.HeartbeatInterval(200*time.Millisecond),
		kgo.DisableAutoCommit(), kgo.BlockRebalanceOnPoll())
	members[r.Member] = &member{client: client, received: []record{}}
	go members[r.Member].run()
}

// The first error of a request that has one for itself and one for each of its items.
func either(whole, item error) error {
	if whole != nil {
		return whole
	}
	return item
}

func alterTopic(admin *kadm.Client, r request) error {
	var changes []kadm.AlterConfig
	for name, value := range r.Settings {
		changes = append(changes, kadm.AlterConfig{Name: name, Value: value})
	}
	results, err := admin.AlterTopicConfigs(forever, changes, r.Topic)
	result, missing := results.On(r.Topic, nil)
	return either(err, either(missing, result.Err))
}

func topicSettings(admin *kadm.Client, r request) (map[string]*string, error) {
	results, err := admin.DescribeTopicConfigs(forever, r.Topic)
	result, missing := results.On(r.Topic, nil)
	values := map[string]*string{}
	for _, setting := range result.Configs {
		values[setting.Key] = setting.Value
	}
	return values, either(err, either(missing, result.Err))
}

func administer(admin *kadm.Client, r request) (any, error) {
	switch r.Op {
	case "offset_at":
		offsets, err := admin.ListOffsetsAfterMilli(forever, r.Timestamp, r.Topic)
		return offsets[r.Topic][0].Offset, either(err, offsets.Error())
	case "create_topic":
		results, err := admin.CreateTopics(forever, int32(r.Partitions), 1, r.Settings, r.Topic)
		return nil, either(err, results[r.Topic].Err)
	case "count_partitions":
		topics, err := admin.ListTopics(forever, r.Topic)
		return len(topics[r.Topic].Partitions), either(err, topics[r.Topic].Err)
	case "grow_topic":
		results, err := admin.UpdatePartitions(forever, r.Partitions, r.Topic)
		return nil, either(err, results[r.Topic].Err)
	case "alter_topic":
		return nil, alterTopic(admin, r)
	case "topic_settings":
		return topicSettings(admin, r)
	case "delete_records":
		var offsets kadm.Offsets
		offsets.AddOffset(r.Topic, 0, r.Offset, -1)
		results, err := admin.DeleteRecords(forever, offsets)
		return nil, either(err, results[r.Topic][0].Err)
	case "delete_topic":
		results, err := admin.DeleteTopics(forever, r.Topic)
		return nil, either(err, results[r.Topic].Err)
	case "list_groups":
		groups, err := admin.ListGroups(forever)
		return groups.Groups(), err
	case "group_offset":
		offsets, err := admin.FetchOffsets(forever, r.Group)
		return offsets[r.Topic][0].At, either(err, offsets.Error())
	case "delete_group":
		results, err := admin.DeleteGroups(forever, r.Group)
		return nil, either(err, results[r.Group].Err)
	}
	return nil, fmt.Errorf("unknown operation %q", r.Op)
}

func answer(r request) (any, error) {
	switch r.Op {
	case "version":
		return version()
	case "produce":
		return nil, produce(r)
	case "read":
		return read(r)
	case "join":
		join(r)
		return nil, nil
	case "received":
		m := members[r.Member]
		m.mutex.Lock()
		defer m.mutex.Unlock()
		return m.received, m.failure
	case "leave":
		members[r.Member].client.Close()
		return nil, nil
	}
	admin := kadm.NewClient(connect())
	defer admin.Close()
	return administer(admin, r)
}

func main() {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if input.Decode(&r) != nil {
			return
		}
		result, err := answer(r)
		reply := map[string]any{"result": result}
		if err != nil {
			reply = map[string]any{"error": err.Error()}
		}
		if output.Encode(reply) != nil {
			return
		}
	}
}
