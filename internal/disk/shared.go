package disk

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const brokerFolderPrefix = "broker-"

// BrokerFolder names the data folder of one of several brokers that share a folder.
func BrokerFolder(id int32) string { return brokerFolderPrefix + strconv.Itoa(int(id)) }

func isBrokerFolder(name string) bool {
	id, ok := strings.CutPrefix(name, brokerFolderPrefix)
	_, err := strconv.Atoi(id)
	return ok && err == nil
}

// CheckShared refuses a folder that holds anything but the data folders of these brokers.
func CheckShared(dir string, ids []int32) error {
	names, _ := vfs.Default.List(dir) // Opening a broker's folder reports what is wrong with the path.
	if slices.Contains(names, identityFile) {
		return fmt.Errorf("data folder %s holds a single broker: leave out --brokers, or choose another folder with --data-dir", dir)
	}
	// Without one of them its partitions would have no leader, or the voters no majority.
	leftOut := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !isBrokerFolder(name) || slices.ContainsFunc(ids, func(id int32) bool { return name == BrokerFolder(id) })
	})
	if foreign := slices.DeleteFunc(names, func(name string) bool { return belongs(name) || isBrokerFolder(name) }); len(foreign) > 0 {
		return fmt.Errorf("data folder %s holds other files, such as %q: choose an empty folder with --data-dir", dir, slices.Min(foreign))
	}
	if len(leftOut) > 0 {
		return fmt.Errorf("data folder %s holds %s, which would not run: start as many brokers as before with --brokers, "+
			"or choose another folder with --data-dir", dir, slices.Min(leftOut))
	}
	return nil
}
