package textfile_test

import (
	"fmt"
	"log"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/outrigger-project/outrigger/installers/textfile"
)

func ExampleReadYAMLFrom() {
	// As Notepad may save it: with a byte order mark, and CRLF line ends.
	text, err := textfile.ReadYAMLFrom(strings.NewReader("\ufeffname: lan\r\nmtu: 9000\r\n"), "lan.yaml")
	if err != nil {
		log.Panic(err)
	}
	var link struct {
		Name string `json:"name"`
		MTU  int    `json:"mtu"`
	}
	if err := yaml.UnmarshalStrict(text, &link); err != nil {
		log.Panic(err)
	}
	fmt.Printf("%+v\n", link)
	// Output: {Name:lan MTU:9000}
}
