package request_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/outrigger-project/outrigger/filters/request"
)

func ExampleParse() {
	info, err := request.Parse(httptest.NewRequest(http.MethodGet, "/apis/net.example.com/v1/namespaces/lab/routes?watch=true", nil))
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(info.Verb, info.Resource, "of", info.Group, "in", info.Namespace)
	// Output: watch routes of net.example.com in lab
}
