package sandbox

import (
	"encoding/binary"
	"errors"
	"io"
	"net/netip"
	"os"
)

// maxHeaders is the greatest length of the IPv4 and TCP headers of a packet.
const maxHeaders = 120

// WatchDials calls a function with the destination of each TCP connection that is tried in the sandbox's
// network, whether or not anything listens there. It does so from a goroutine, until the result is closed.
// Call it before Start.
func (p *Process) WatchDials(dialled func(netip.AddrPort)) (io.Closer, error) {
	socket, err := p.newSocket(requestRaw)
	if err != nil {
		return nil, err
	}
	packets := os.NewFile(uintptr(socket), "dials")
	if err := passOnlyDials(socket); err != nil {
		return nil, errors.Join(err, packets.Close())
	}
	go func() {
		packet := make([]byte, maxHeaders)
		for {
			if _, err := packets.Read(packet); err != nil {
				return
			}
			dialled(destination(packet))
		}
	}()
	return packets, nil
}

// destination reads the address from a packet's IPv4 header, and the port from the TCP header that follows it.
func destination(packet []byte) netip.AddrPort {
	tcp := packet[4*(packet[0]&0x0f):]
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(packet[16:20])), binary.BigEndian.Uint16(tcp[2:]))
}
